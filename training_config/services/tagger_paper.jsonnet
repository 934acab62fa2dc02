(import 'tagger.libsonnet').paper
