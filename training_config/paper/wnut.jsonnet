// Table 2: the small-vocabulary service on WNUT17.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').wnut
+ (import 'reinforce.libsonnet')(services.small, services.news)
