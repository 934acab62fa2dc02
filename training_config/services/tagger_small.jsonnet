(import 'tagger.libsonnet').words(large=false)
