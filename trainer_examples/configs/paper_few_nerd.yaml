# PSDC on Few-NERD. The paper gives the encoder, rate, warm-up, batch, length and dropout; the rest follows the
# MAML-ProtoNet system that it builds on. Pass --n_way and --k_shot for the other cells of its table.
encoder: google-bert/bert-base-uncased
preset: paper
settings:
  tuning_steps: 3
n_way: 5
k_shot: 1
max_steps: 5000
per_device_train_batch_size: 32  # Divide by the number of processes.
learning_rate: 3.0e-5
warmup_steps: 0.01
inner_steps: 2
eval_strategy: steps
eval_steps: 100
eval_episodes: 1000
save_steps: 100
save_total_limit: 2
logging_steps: 10
load_best_model_at_end: true
metric_for_best_model: f1
license: cc-by-sa-4.0
