"""The xApp's northbound HTTP: A1, REST, status notifications and metrics."""
