"""AllenNLP predictors, and the services that run a model on this machine."""
