(import 'tagger.libsonnet').glove(large=true)
