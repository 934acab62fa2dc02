(import 'tagger.libsonnet').elmo
