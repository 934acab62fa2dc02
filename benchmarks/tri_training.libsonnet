// The tri-training runs behind docs/results.md.
local table1 = {
  a_dan_glove: import '../training_config/tritrain_paper/a_dan_glove.jsonnet',
  a_dan_bert: import '../training_config/tritrain_paper/a_dan_bert.jsonnet',
  a_dan_bert_plain: import '../training_config/tritrain_paper/a_dan_bert_plain.jsonnet',
  a_cnn: import '../training_config/tritrain_paper/a_cnn.jsonnet',
  a_cnn_plain: import '../training_config/tritrain_paper/a_cnn_plain.jsonnet',
  a_cnn_tritrain: import '../training_config/tritrain_paper/a_cnn_tritrain.jsonnet',
  b_dan_glove: import '../training_config/tritrain_paper/b_dan_glove.jsonnet',
  b_dan_bert: import '../training_config/tritrain_paper/b_dan_bert.jsonnet',
  b_dan_bert_plain: import '../training_config/tritrain_paper/b_dan_bert_plain.jsonnet',
  b_cnn: import '../training_config/tritrain_paper/b_cnn.jsonnet',
  b_cnn_plain: import '../training_config/tritrain_paper/b_cnn_plain.jsonnet',
  b_cnn_tritrain: import '../training_config/tritrain_paper/b_cnn_tritrain.jsonnet',
  b_cnn_tritrain_yelp: import '../training_config/tritrain_paper/b_cnn_tritrain_yelp.jsonnet',
};

local seeded(seed) = { random_seed: seed, numpy_seed: seed, pytorch_seed: seed };

{
  ['suggestions/%s_%d' % [name, seed]]: table1[name] + seeded(seed)
  for name in std.objectFields(table1)
  for seed in std.range(1, if table1[name].trainer.num_rounds == 0 then 5 else 3)
}
