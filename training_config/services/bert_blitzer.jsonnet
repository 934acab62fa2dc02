(import 'sources.libsonnet').blitzer(full=false)
