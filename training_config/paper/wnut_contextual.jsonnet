// Section 7.1: a contextual service on WNUT17, with BERT in place of ELMo.
local services = import '../services.libsonnet';

(import '../targets.libsonnet').wnut
+ (import 'reinforce.libsonnet')(services.bert_ner, services.news, open_vocabulary=true)
