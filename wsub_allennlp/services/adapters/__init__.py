"""One small class for each kind of service. The registry imports them on first use."""
