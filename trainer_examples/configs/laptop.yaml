# A small encoder on a CPU, in a quarter of an hour. Give it --train_file or --dataset_name, and --output_dir.
encoder: sentence-transformers/all-MiniLM-L6-v2
settings:
  context_pooling: mask
  warmup_masking: 0.1
  tuning_steps: 10
  tuning_learning_rate: 5.0e-5
n_way: 5
k_shot: 1
max_steps: 1300
supervised_steps: 1150
per_device_train_batch_size: 1
learning_rate: 3.0e-4
head_learning_rate: 2.0e-3
warmup_steps: 0.05
logging_steps: 50
save_steps: 250
save_total_limit: 1
