"""Each function that `main` lists measures one table of docs/performance.md."""
