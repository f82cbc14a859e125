# PSDC on Hou's Cross-NER episodes. A new domain needs far more steps on each support set than Few-NERD does.
encoder: google-bert/bert-base-uncased
preset: paper
settings:
  tuning_steps: 40
max_steps: 1000
per_device_train_batch_size: 32  # Divide by the number of processes.
learning_rate: 3.0e-5
warmup_steps: 0.01
inner_steps: 2
eval_strategy: steps
eval_steps: 100
save_steps: 100
save_total_limit: 2
logging_steps: 10
load_best_model_at_end: true
metric_for_best_model: episode_f1
