// Table 2 with the paper's own parts: ELMo in the policy, GloVe in the service.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').conll_spa
+ (import 'reinforce.libsonnet')(services.glove_small, services.news, elmo=true)
