"""Tables, configs, stores and servers that several tests share."""
