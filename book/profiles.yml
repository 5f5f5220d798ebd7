# What each profile changes. The notebooks' own defaults are the standard profile.
# `all` reaches every chapter that has the parameter, and a chapter's own section beats it.

smoke:
  all:
    n_seeds: 2
    epochs: 3
    starts: 2
    learning_rates: [1.0e-4, 1.0e-2]
    points: 100
    evaluations: 4
    n_jobs: 1
  01_power_flow:
    n_checks: 3
  03_nn_sensitivity:
    depths: [2, 7]
    weight_decays: [1.0e-4, 1.0e-2]
    dropouts: [0, 0.02]
  04_qnn:
    reference_steps: 1
  05_shots_and_noise:
    shot_counts: [16, 1024]
    noise_levels: [0.1]
    test_rows: 8
  06_qcnn:
    qubit_counts: [1, 6]
    stall_seeds: 2
  07_comparison:
    corruption_levels: [0.01, 0.1]
    train_sizes: [128, 512]
    combinations: 3
    other_combinations: 2
    robustness_seeds: 2
  08_feeder_33:
    input_spans: [1]
  10_kernel_labelling:
    samples: 20
  11_waveform_evolution:
    race_points: 100
    race_evaluations: 60
    long_search: 6
  12_detection:
    folds: 2
    reading_evaluations: 2
    shots: 32
  13_fair_trial:
    n_train: 96
    curve_sizes: [32, 96]
    budget: 2
    steps: 6
    n_outages: 3
  14_recordings:
    window: 400
    shares: [0.05, 0.5]
  15_stealthy_attacks:
    snapshots: 100
    attack_sizes: [8]
    protected_counts: [2]
  16_devices:
    steps: 6
    test_rows: 2
    n_herons: 1
    device_rows: 2
  17_linear_solvers:
    network: 4-bus
    gate_grids: [4-bus]
    n_grids: 3
  18_classical_copies:
    most_values: 1000
    most_strings: 3
    deep_qubits: [3]
    rows: 32
    input_ranges: [0.3, 3.14]
    widths: [8]
    uploads: [2, 3]
    gradient_qubits: [2, 3]
    gradient_depths: [2]
  19_grid_circuits:
    buses: [3, 4]
    meters: [2]
    durations: [0.5, 1]
    n_rows: 100
    cluster_size: 2
    n_draws: 2
    noisy_buses: 3
    shot_counts: [16]
    raced_buses: [3]
    attack_sizes: [8]
  20_optimisation:
    n_past: 2
    toy_units: [2, 3]
    depth: 2
    trials: 3
    fleet_units: [2, 3]
  21_table_trial:
    operating_points: 20
    components: 2
    budget: 2
    steps: 6
    shot_counts: [100]
    device_rows: 2

# For `gridqml lab --quick`, and for the exercises. A chapter names its input here too, so that an
# exercise has the same answer whatever grid or file the reader has chosen.
quick:
  01_power_flow:
    network: 4-bus
    n_checks: 10

  02_datasets:
    network: 4-bus
    n_seeds: 4
    corruption: 0.1

  03_nn_sensitivity:
    network: 4-bus
    n_seeds: 6
    epochs: 200
    depths: [2, 4, 7]
    learning_rates: [1.0e-4, 1.0e-3, 1.0e-2]
    weight_decays: [1.0e-5, 1.0e-3, 1.0e-1]
    dropouts: [0]

  04_qnn:
    network: 4-bus
    engine: exact
    shots: null
    n_seeds: 3
    epochs: 200
    learning_rate: 1.0e-2
    learning_rates: [1.0e-2]
    reference_steps: 1

  05_shots_and_noise:
    n_seeds: 3
    shot_counts: [16, 128, 1024]
    noise_levels: [0.05, 0.1]
    test_rows: 16

  06_qcnn:
    network: 4-bus
    shots: null
    n_seeds: 3
    epochs: 500 # with fewer, a slow training looks like a stall
    qubit_counts: [2, 6]
    stall_seeds: 12

  07_comparison:
    network: 4-bus
    n_seeds: 3
    epochs: 120
    shots: null
    corruption_levels: [0.01, 0.1]
    train_sizes: [128, 512]
    learning_rates: [3.0e-3]
    starts: 1
    combinations: 3
    other_combinations: 2
    robustness_seeds: 6

  08_feeder_33:
    network: 33-bus
    heavy_load: 2.0
    reverse_flow: -1.0
    corruption: 0.1
    n_seeds: 3
    epochs: 200
    shots: null
    input_spans: [1]

  09_quantum_data:
    wavelength: 5.0
    time: 1.0
    shots: 1024

  10_kernel_labelling:
    n_seeds: 10
    samples: 30
    ridge: 1.0e-3
    flips: 0.05
    time: 1.0

  11_waveform_evolution:
    wavelengths: [1.0, 5.0]
    points: 200
    evaluations: 100
    long_search: null
    race_points: 100
    race_evaluations: 120

  12_detection:
    models: ""
    n_seeds: 2
    points: 200
    evaluations: 5
    reading_evaluations: 2
    epochs: 80
    folds: 5
    times: [3]

  13_fair_trial:
    network: 33-bus
    scenarios: ""
    encoding: ""
    models: ""
    backend: ""
    seed: 0
    n_seeds: 2
    n_train: 128
    curve_sizes: [32, 128]
    budget: 6
    steps: 160
    n_outages: 6

  14_recordings:
    recording: ""
    encoding: ""
    sample_rate: null
    channels: []
    labels: ""
    models: ""
    window_start: 0.1 # so that the shorter window still holds the sag
    window: 600
    seed: 0
    n_seeds: 2
    epochs: 60
    shares: [0.05, 0.5]
    attack_size: 0.1
    false_alarms: 0.01

  15_stealthy_attacks:
    network: case14
    models: ""
    seed: 0
    n_seeds: 2
    snapshots: 200
    load_spread: 0.1
    meter_noise: 0.02
    attack_sizes: [2, 8, 32]
    protected_counts: [1, 3]
    false_alarms: 0.05
    components: 3

  16_devices:
    backend: fake_boston
    qpu_seconds: 0
    seed: 0
    n_seeds: 2
    steps: 1500
    test_rows: 8
    n_herons: 1
    device_rows: 4

  17_linear_solvers:
    network: case14
    n_seeds: 4
    gate_grids: [4-bus, case14]
    n_grids: 7

  18_classical_copies:
    models: ""
    n_seeds: 3
    rows: 256
    input_ranges: [0.3, 1.0, 3.14]
    widths: [8, 24]
    uploads: [3, 5]
    gradient_qubits: [4, 6, 8]
    gradient_depths: [3]
    most_strings: 4096
    deep_qubits: [6, 8]

  19_grid_circuits:
    network: case14
    backend: fake_boston
    n_seeds: 3
    buses: [6]
    meters: [1, 3]
    durations: [1, 8]
    steps_per_time: 4
    n_rows: 300
    cluster_size: 4
    n_draws: 16
    epochs: 100
    shot_counts: [32]
    raced_buses: [6, 10]
    attack_sizes: [16]

  20_optimisation:
    instance: ""
    backend: fake_boston
    seed: 0
    n_seeds: 6
    n_past: 6
    toy_units: [2, 4]
    trials: 60
    shot_seconds: 2.5e-4
    fleet_units: [3, 100]
    gap: 0.01
    time_limit: 120
  21_table_trial:
    table: ""
    target: ""
    groups: ""
    time_column: ""
    ignore: []
    target_kind: auto
    encoding: ""
    models: ""
    operating_points: 50
    seed: 0
    n_seeds: 3
    n_train: 1000
    components: 4
    budget: 4
    steps: 300
    device_rows: 16

full:
  all:
    seed: 2027 # the rules and the readings were fixed on other seeds
    n_seeds: 20
    evaluations: 1000
  05_shots_and_noise:
    shot_counts: [16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384]
    noise_levels: [0.02, 0.04, 0.06, 0.08, 0.1]
  06_qcnn:
    stall_seeds: 200
    starts: 3
  07_comparison:
    corruption_levels: [0.01, 0.025, 0.05, 0.075, 0.1]
    train_sizes: [128, 256, 384, 512]
    learning_rates: [1.5e-4, 5.0e-4, 1.0e-3, 3.0e-3, 1.0e-2]
    starts: 3
    combinations: 100
    other_combinations: 24
    robustness_seeds: 240
  10_kernel_labelling:
    n_seeds: 100
  11_waveform_evolution:
    race_evaluations: 2000
    long_search: 10000
  12_detection:
    scored_folds: 10
    reading_seeds: 20
    reading_evaluations: 200
  13_fair_trial:
    n_seeds: 10
    budget: 10
    steps: 2560
  16_devices:
    n_herons: 7
  18_classical_copies:
    n_seeds: 8
    input_ranges: [0.03, 0.1, 0.3, 0.6, 1, 2, 3.14]
    widths: [8, 16, 32, 64, 128]
    uploads: [3, 5, 7, 9]
    gradient_qubits: [2, 4, 6, 8, 10, 12, 14]
    gradient_depths: [3, 5, 7, 10]
    most_strings: 32768
    deep_qubits: [8, 14, 20]
  19_grid_circuits:
    n_seeds: 8
    buses: [6, 8, 12]
    durations: [1, 2, 4, 8, 16]
    shot_counts: [4, 16, 64, 256, 4096, 16384]
    raced_buses: [6, 8, 11, 14]
    attack_sizes: [4, 8, 16]
  20_optimisation:
    toy_units: [2, 3, 4, 5, 6]
    fleet_units: [3, 10, 30, 100, 300]
  21_table_trial:
    operating_points: 200
    n_seeds: 10
    budget: 12
    steps: 1500
    device_rows: 64
