(import 'tagger.libsonnet').glove(large=false)
