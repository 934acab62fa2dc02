// Every run behind docs/results.md: a name, and a config for `allennlp train`.
// A `fixed` entry is scored without training: the raw service, plain recasing or an untrained policy.
local targets = import '../../training_config/targets.libsonnet';
local services = import '../../training_config/services.libsonnet';
local search = import '../../training_config/search.libsonnet';
local reinforce = import '../../training_config/paper/reinforce.libsonnet';

local main = import '../../training_config/rephrase_conll_spa.jsonnet';
local rows = {
  conll_spa: main,
  twitter: import '../../training_config/rephrase_twitter.jsonnet',
  wnut: import '../../training_config/rephrase_wnut.jsonnet',
  bert_wnut: import '../../training_config/rephrase_bert_wnut.jsonnet',
  bert_twitter: import '../../training_config/rephrase_bert_twitter.jsonnet',
  bert_lowercase: import '../../training_config/rephrase_bert_lowercase.jsonnet',
  bert_conll: import '../../training_config/rephrase_bert_conll.jsonnet',
  kitchen: import '../../training_config/rephrase_kitchen.jsonnet',
  clothing: import '../../training_config/rephrase_clothing.jsonnet',
};
local paper = {
  conll_spa: import '../../training_config/paper/conll_spa.jsonnet',
  conll_spa_weak: import '../../training_config/paper/conll_spa_weak.jsonnet',
  twitter_weak: self.twitter { model+: { service: services.paper } },
  wnut_weak: self.wnut { model+: { service: services.paper } },
  twitter: import '../../training_config/paper/twitter.jsonnet',
  wnut: import '../../training_config/paper/wnut.jsonnet',
  wnut_contextual: import '../../training_config/paper/wnut_contextual.jsonnet',
  clothing: import '../../training_config/paper/clothing.jsonnet',
  clothing_masker: import '../../training_config/paper/clothing_masker.jsonnet',
};

local seeded(seed) = { random_seed: seed, numpy_seed: seed, pytorch_seed: seed };
local meaning = { model+: { keep_meaning: true } };
local each(object, prefix, make) =
  { [prefix + name]: make(object[name]) for name in std.objectFields(object) };
local fixed(how, config) = config { fixed: how };
local raw(target, service) = fixed('service', target + search(service));

// The paper's learner on a row's data, within the row's budget.
local same_budget(row) =
  local weak = row.model.service == services.small;
  row { model: { task: row.model.task } }
  + reinforce(row.model.service, row.trainer.source, open_vocabulary=!weak)
  + { trainer+: { queries_per_example: 10, num_epochs: 8, patience: 3 } };

// Development data only.
local development = { evaluate_on_test: false };
local ablation = main + development;
local using(part, name) = { trainer+: { [part]: { type: 'wsub_' + name } } };
local tuning = paper.conll_spa + development + {
  train_data_path+: '#:6000',
  validation_data_path+: '#:1000',
  trainer+: { examples_per_epoch: 3000, num_epochs: 3, patience: null },
};

{
  ['table1/%s_%s' % [size, name]]: raw(targets[name], services[size])
  for size in ['small', 'large', 'paper']
  for name in ['conll', 'conll_spa', 'twitter', 'wnut']
}
+ {
  'table3/imdb_imdb': raw(targets.imdb, services.imdb),
  'table3/imdb_clothing': raw(targets.clothing, services.imdb),
  'table3/blitzer_blitzer': raw(targets.books_dvd_electronics, services.blitzer),
  'table3/blitzer_kitchen': raw(targets.kitchen_1000, services.blitzer),
}
+ each(paper, 'paper/', function(config) config)
+ each(paper, 'untrained/', function(config) fixed('untrained', config))
+ {
  ['search/%s_%d' % [name, seed]]: rows[name] + seeded(seed)
  for name in std.objectFields(rows)
  for seed in [1, 2, 3]
}
+ each(rows, 'meaning/', function(row) row + meaning + seeded(1) + { trainer+: { queries_per_example: 3, patience: 1 } })
+ each(rows, 'reinforce/', same_budget)
+ {
  // On 200 texts the shipped policy hardly explores, so these start flatter and update more often.
  ['reinforce/' + name]: same_budget(rows[name]) + {
    model+: { encoder+: { sharpness: 11 } },
    trainer+: { batch_size: 8, patience: null },
  }
  for name in ['bert_lowercase', 'bert_conll']
}
+ each(rows, 'recase/', function(row) fixed('recase', row))
+ {
  'few_queries/conll_spa': main + seeded(1) + {
    validation_data_path: 'conll2003/eng.testa#:30',
    trainer+: { max_searched: 20, num_epochs: 0 },
  },
  'ablation/bert_wnut_imitation': rows.bert_wnut + development + seeded(1) + using('objective', 'imitation'),
  'all_labels/conll_spa': main + development + { train_data_path: 'conll2003/eng.train' },
}
+ {
  ['ablation/meaning_' + name]: ablation + meaning + using('objective', name) + using('bandit', 'thompson')
  for name in ['regression', 'imitation', 'max_margin']
}
+ {
  ['ablation/meaning_' + name]: ablation + meaning + using('objective', 'regression') + using('bandit', name)
  for name in ['lucb', 'uniform']
}
+ {
  ['ablation/all_' + name]: ablation + using('objective', name) + using('bandit', 'thompson')
  for name in ['regression', 'imitation', 'max_margin']
}
+ {
  ['tuning/mask_penalty_%s' % penalty]:
    tuning { model+: { masker_dim: 64 }, trainer+: { mask_penalty: std.parseJson(penalty) } }
  for penalty in ['0', '0.001', '0.01']
}
+ {
  'tuning/as_shipped': tuning,
  'tuning/samples_4': tuning { trainer+: { num_samples: 4 } },
  'tuning/epsilon_0.001': tuning { trainer+: { epsilon: 0.001 } },
}
+ (import 'tri_training.libsonnet')
