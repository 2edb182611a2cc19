"""The ledger records what an OUTPUT holds, and plans what is left. It does not import Ray."""
