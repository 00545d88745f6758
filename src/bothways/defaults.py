"""Defaults that the command line shows and the library applies."""

MODEL = "HuggingFaceTB/SmolLM2-135M"
BACKWARD_SIZE = 4
BACKWARD_MINUTES = 10.0
BIAS_BOUND = 5.0
BIAS_MIN_COUNT = 5
BIAS_SAMPLE = 60_000
BIAS_WINDOW = 128
ADAPTATIONS = ("frozen", "prefix", "lora", "full")
ATTENTIONS = ("auto", "causal", "bidirectional")
LORA_RANK = 16
LORA_TARGETS = "all-linear"
PREFIX_LENGTH = 16
COMPARE_SEEDS = 3
COMPARE_MINUTES = 30.0
FOLDER_FORMATS = ("jsonl", "parquet")
