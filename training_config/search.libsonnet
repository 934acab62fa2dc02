// The query-efficient learner, with one set of defaults for every service and target.
// `source` is unlabelled text from the service's own domain, or null if you have none.
local m = import 'members.libsonnet';
local named(names) = [{ type: 'wsub_' + name } for name in names];

function(service, source=null) {
  model+: {
    local tagging = self.task == 'tagging',
    local model = self,
    local models = self.word_models,
    type: 'wsub_candidates',
    service: service,
    encoders: { cased: m.roberta } + (if tagging then { uncased: m.uncased } else {}),
    word_models:: {
      multilingual: 'sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2',
      masked_lm: 'distilbert/distilbert-base-uncased',
    },
    case_model:: m.roberta.model_name,
    local rankers =
      [{ type: 'wsub_' + name, model_name: models[name] } for name in std.objectFields(models)]
      + (if source == null then [] else named(['source_context'])),
    proposers:
      (if std.objectHas(self.encoders, 'uncased') then [{ type: 'wsub_truecase', model_name: model.case_model }] else [])
      + named([if tagging then 'stand_in' else 'polar'])
      + [{ type: 'wsub_recase', wary: model.keep_meaning }]
      + (if self.keep_meaning
         then named(['slang', 'noise'])
              + [{ type: 'wsub_split', guess: true }, { type: 'wsub_spelling', spare_names: true, similarity: 0.7 }]
         else named(['split', 'spelling']))
      + [{ type: 'wsub_lexicon', rankers: rankers, wary: model.keep_meaning }]
      + (if self.keep_meaning && tagging then [{ type: 'wsub_cues', rankers: rankers }] else []),
    keep_meaning: false,
  },
  trainer: {
    type: 'wsub_search',
    source: source,
    bandit: { type: 'wsub_thompson' },
    objective: { type: 'wsub_regression' },
    queries_per_example: 10,
    num_epochs: 3,
  },
}
