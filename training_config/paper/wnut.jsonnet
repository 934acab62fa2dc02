// Table 2: a reproduction, with the paper's weak service, on WNUT17.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').wnut
+ (import 'reinforce.libsonnet')(services.paper, services.news)
