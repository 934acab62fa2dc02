// The tri-training runs behind docs/results.md.
local table1 = {
  a_dan_glove: import '../../training_config/tritrain_paper/a_dan_glove.jsonnet',
  a_dan_bert: import '../../training_config/tritrain_paper/a_dan_bert.jsonnet',
  a_dan_bert_plain: import '../../training_config/tritrain_paper/a_dan_bert_plain.jsonnet',
  a_cnn: import '../../training_config/tritrain_paper/a_cnn.jsonnet',
  a_cnn_plain: import '../../training_config/tritrain_paper/a_cnn_plain.jsonnet',
  a_cnn_tritrain: import '../../training_config/tritrain_paper/a_cnn_tritrain.jsonnet',
  b_dan_glove: import '../../training_config/tritrain_paper/b_dan_glove.jsonnet',
  b_dan_bert: import '../../training_config/tritrain_paper/b_dan_bert.jsonnet',
  b_dan_bert_plain: import '../../training_config/tritrain_paper/b_dan_bert_plain.jsonnet',
  b_cnn: import '../../training_config/tritrain_paper/b_cnn.jsonnet',
  b_cnn_plain: import '../../training_config/tritrain_paper/b_cnn_plain.jsonnet',
  b_cnn_tritrain: import '../../training_config/tritrain_paper/b_cnn_tritrain.jsonnet',
  b_cnn_tritrain_yelp: import '../../training_config/tritrain_paper/b_cnn_tritrain_yelp.jsonnet',
};

local m = import '../../training_config/members.libsonnet';
local hasty = (import '../../training_config/tritrain_paper/table1.libsonnet').hasty;
local reviews = import '../../training_config/reviews.libsonnet';
local best = {
  a: import '../../training_config/tritrain_semeval_a.jsonnet',
  b: import '../../training_config/tritrain_semeval_b.jsonnet',
  b_learned: import '../../training_config/tritrain_semeval_b_learned.jsonnet',
};
local twitter = import '../../training_config/tritrain_service_twitter.jsonnet';

local domains = ['books', 'dvd', 'electronics', 'kitchen'];
local linear = m.pooled([m.roberta, m.sentences]);
local supervised = { trainer+: { num_rounds: 0 } };
local variant(teaching, members=[linear, linear, linear], weights=null) = best.b {
  model+: { members: members, weights: weights },
  trainer+: { teaching: teaching, bootstrap: true },
};
local variants = {
  default_threshold: self.threshold { trainer+: { target+: { thresholds: false } } },
  threshold: variant({}, [linear]) + supervised,
  patterns: self.default_threshold { model+: { members: best.b.model.members[:1] } },
  self_training: variant({ type: 'wsub_self_training', confidence: 0.9 }, [linear]),
  classic: variant({}),
  disagreement: variant({ type: 'wsub_disagreement' }),
  asymmetric: variant({ type: 'wsub_asymmetric' }, weights=[0, 0, 1]),
  multi_task: variant({ type: 'wsub_multi_task' }, [linear { type: 'wsub_multi_task' }]),
  mixed: variant({}, [m.ngrams, m.pooled([m.roberta]), m.pooled([m.sentences])]),
  best_supervised: best.b + supervised,
};

local seeded(seed) = { random_seed: seed, numpy_seed: seed, pytorch_seed: seed };

{
  ['suggestions/%s_%d' % [name, seed]]: table1[name] + hasty + seeded(seed)
  for name in std.objectFields(table1)
  for seed in std.range(1, if table1[name].trainer.num_rounds == 0 then 5 else 3)
}
+ {
  // This one starts from an empty cache, and stock parts are timed beside it.
  'suggestions/b_cnn_tritrain_1'+: { fixed: 'timed' },
}
+ { ['authors/b_dan_bert_%d' % seed]: table1.b_dan_bert + seeded(seed) for seed in std.range(1, 5) }
+ { ['authors/%s_cnn_tritrain_2' % name]: table1[name + '_cnn_tritrain'] + seeded(2) for name in ['a', 'b'] }
+ { ['best/%s_1' % name]: best[name] + seeded(1) for name in ['a', 'b_learned'] }
+ { ['best/b_%d' % seed]: best.b + seeded(seed) for seed in [1, 2, 3] }
+ { ['variants/' + name]: variants[name] + seeded(1) for name in std.objectFields(variants) }
+ {
  ['%s/%s_%s' % [group, source, target]]:
    reviews(source, target) + seeded(1) + (if group == 'blitzer' then {} else supervised)
  for group in ['blitzer', 'source_only']
  for source in domains
  for target in domains
  if source != target
}
+ {
  'voter/supervised': twitter + supervised + seeded(1),
  'voter/alone': twitter + seeded(1) + { trainer+: { voter: null } },
  'voter/service': twitter + seeded(1),
}
