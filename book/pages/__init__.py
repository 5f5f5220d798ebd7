"""Each chapter's figures, tables and wording, as functions of its results."""
