# A small encoder on a CPU, in a quarter of an hour. Give it --train_file or --dataset_name, and --output_dir.
encoder: sentence-transformers/all-MiniLM-L6-v2
settings:
  context_pooling: mask
  warmup_masking: 0.05
  max_loss_weight: 0.3
  rejection_threshold: 3.0
  names_as_examples: true
  tuning_learning_rate: 5.0e-5
skip_unlabelled_names: true
realistic: true
n_way: 5
k_shot: 1
max_steps: 1550
supervised_steps: 1500
per_device_train_batch_size: 1
learning_rate: 3.0e-4
head_learning_rate: 2.0e-3
warmup_steps: 0.05
logging_steps: 50
save_steps: 300
save_total_limit: 1
