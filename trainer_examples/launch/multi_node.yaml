# On each node, add --machine_rank and the first node's --main_process_ip. All nodes must see --output_dir.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
mixed_precision: bf16
num_machines: 2
num_processes: 16  # One for each GPU, over all nodes.
main_process_port: 29500
rdzv_backend: static
same_network: true
