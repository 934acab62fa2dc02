// The small-vocabulary tagger on Ritter's tweets.
local services = import 'services.libsonnet';

(import 'targets.libsonnet').twitter + (import 'search.libsonnet')(services.small, services.news)
