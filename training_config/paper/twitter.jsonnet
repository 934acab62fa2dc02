// Table 2: the small-vocabulary service on Twitter.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').twitter
+ (import 'reinforce.libsonnet')(services.small, services.news)
