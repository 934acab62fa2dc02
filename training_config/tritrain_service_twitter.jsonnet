// Taggers learn 200 labelled tweets, then 1,100 others on which dslim/bert-base-NER votes.
// The archive makes no calls.
local services = import 'services.libsonnet';

(import 'targets.libsonnet').twitter + (import 'local.libsonnet').tri_training('tagging') + {
  local this = self,
  train_data_path: 'ritter/ner.txt#0.4357:0.5229',
  include_in_archive: [],
  trainer+: {
    unlabelled: { reader: this.dataset_reader, path: 'ritter/ner.txt#0.5229:' },
    voter: { service: services.bert_ner },
    finally_learn_development: false,
  },
}
