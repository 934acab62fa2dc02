// Table 2: the small-vocabulary service on CoNLL-Spanish.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').conll_spa
+ (import 'reinforce.libsonnet')(services.small, services.news)
+ {
  // So many updates drift at the usual rate. An epoch here is half of the sentences.
  trainer+: { optimizer+: { lr: 0.001 }, examples_per_epoch: 7000, num_epochs: 10, patience: 3 },
}
