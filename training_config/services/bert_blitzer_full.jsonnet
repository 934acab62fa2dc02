(import 'sources.libsonnet').blitzer(full=true)
