// DistilBERT SST-2 on reviews of kitchen goods, with 1,000 labelled.
local services = import 'services.libsonnet';

(import 'targets.libsonnet').kitchen_1000 + (import 'search.libsonnet')(services.sst2, services.films)
