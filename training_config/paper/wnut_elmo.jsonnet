// Section 7.1 with the paper's own parts: ELMo in the policy and in the service.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').wnut
+ (import 'reinforce.libsonnet')(services.elmo, services.news, open_vocabulary=true, elmo=true)
