"""Input past these limits is refused before any work starts. docs/limits.md lists them."""

CONFIG_BYTES = 2_000_000
CONFIG_VALUES = 500_000  # once aliases are expanded
CONFIG_DEPTH = 50
CANDIDATES = 10_000  # for one dataset
SPLITS = 100_000  # for one dataset, over both levels
SPLIT_ROWS = 250_000_000  # row numbers listed by all splits together: 2 GB
FOLDS = 2_000_000  # candidates x splits
DOWNLOAD_BYTES = 2_000_000_000
DOWNLOAD_SECONDS = 600
CLASSES = 1_000
SHUFFLED_COLUMNS = 2_000  # for `explain: importance`
UNPACKED_BYTES = 200_000_000  # of a compressed file, or
UNPACKED_RATIO = 200  # times its own size, if that is more
SHEET_CELLS = 5_000_000  # that a sheet may span, where under one in twenty is filled
