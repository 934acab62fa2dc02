// The small-vocabulary tagger on WNUT17.
local services = import 'services.libsonnet';

(import 'targets.libsonnet').wnut + (import 'search.libsonnet')(services.small, services.news)
