"""ledger.duckdb: releases, predictions as they were issued, erasures and runs. It cannot be rebuilt."""
