// Table 2: the small-vocabulary service on CoNLL-Spanish.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').conll_spa
+ (import 'reinforce.libsonnet')(services.small, services.news) + { trainer+: { num_epochs: 8, patience: 2 } }
