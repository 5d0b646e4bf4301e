"""What the driver builds from `models`: checked candidates, each with its pipeline spec."""
