"""The public corpora that `toqb fetch` downloads, each pinned to a commit."""
