(import 'tagger.libsonnet').words(large=true)
