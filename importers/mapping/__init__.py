"""The one mapping from a record to a match, which files and topics share."""
