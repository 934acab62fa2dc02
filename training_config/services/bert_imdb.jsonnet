(import 'sources.libsonnet').imdb(full=false)
