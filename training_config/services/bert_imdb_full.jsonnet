(import 'sources.libsonnet').imdb(full=true)
