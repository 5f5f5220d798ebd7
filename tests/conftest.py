import os

# The tests run one to a core, and their arrays are too small to gain from threads.
os.environ["OMP_NUM_THREADS"] = "1"
