// A BERT tagger on lower-cased CoNLL, with 200 sentences labelled.
local services = import 'services.libsonnet';

(import 'targets.libsonnet').lowercase_200 + (import 'search.libsonnet')(services.bert_ner, services.news)
