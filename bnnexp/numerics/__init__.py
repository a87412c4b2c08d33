"""Mathematics only: nothing here knows of configs, files or plots."""
