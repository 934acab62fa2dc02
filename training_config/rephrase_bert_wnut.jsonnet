// A BERT tagger on WNUT17, with only its development sentences labelled.
local services = import 'services.libsonnet';

(import 'targets.libsonnet').wnut_1009 + (import 'search.libsonnet')(services.bert_ner, services.news)
