"""Readers and writers of data set files: CoNLL-U, columns, records, SQuAD and plain text."""
