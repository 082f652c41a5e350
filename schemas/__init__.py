"""The Avro schemas, and the codec for records on the topics."""
