// Table 2: a reproduction, with the paper's weak service, on Twitter.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').twitter
+ (import 'reinforce.libsonnet')(services.paper, services.news)
