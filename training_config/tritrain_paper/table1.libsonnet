// The parts of the suggestion-mining paper's Table 1. A row is a subtask plus some of these.
local glove = (import '../pretrained.libsonnet').glove;

local feedforward(input, hidden, dropout) =
  { input_dim: input, num_layers: 3, hidden_dims: hidden, activations: 'relu', dropout: dropout };
local trainer(metric) = {
  optimizer: { type: 'adam', lr: 1e-3 },
  // As the authors set it, with the default mode: the rate drops unless the score reaches a new low.
  learning_rate_scheduler: { type: 'reduce_on_plateau', patience: 3 },
  num_epochs: 50,
  patience: 7,
  validation_metric: metric,
  run_confidence_checks: false,
};
local member(model, metric='+f1') = {
  type: 'wsub_trained',
  model: model,
  trainer: trainer(metric),
  data_loader: { batch_sampler: { type: 'bucket', batch_size: 128 } },
};
local on_bert(encoder) = member({
  type: 'wsub_sentence_classifier',
  features: { model_name: 'google-bert/bert-base-uncased' },
  dropout: 0.5,
  encoder: encoder { embedding_dim: 768 },
  feedforward: feedforward(768, [768, 324, 162], 0.2),
  positive: '1',
});
local alone(one) = { member:: one, dataset_reader+: { upsample: 3 }, model+: { members: [one] } };
local indexers = { tokens: { type: 'single_id', lowercase_tokens: glove.lowercase } };

(import '../suggestions.libsonnet') + {
  dan_glove: alone(member({
    type: 'basic_classifier',
    text_field_embedder: {
      token_embedders: {
        tokens: { type: 'wsub_embedding', embedding_dim: glove.dim, pretrained_file: glove.file },
      },
    },
    seq2vec_encoder: { type: 'boe', embedding_dim: glove.dim, averaged: true },
    dropout: 0.2,
    feedforward: feedforward(glove.dim, [300, 150, 75], 0),
  }, '+accuracy') + { token_indexers: indexers }) + {
    reader+:: { token_indexers: indexers },
    vocabulary: { type: 'wsub_words', pretrained_file: glove.file, pretrained_words: 400000 },
  },
  dan_bert: alone(on_bert({ type: 'boe', averaged: true })),
  cnn_bert: alone(on_bert({ type: 'wsub_cnn', num_filters: 192, ngram_filter_sizes: [2, 3, 4, 5] })),

  no_upsampling: { dataset_reader+: { upsample: 1 } },

  // Not the authors' settings, but several times as fast: less patience, no decay, and rounds that
  // go on from the last weights, on a sample.
  hasty: {
    local hasten(member) = member {
      trainer+: { patience: 3, learning_rate_scheduler:: null },
      warm_trainer: self.trainer { num_epochs: 3 },
      replay: 1000,
      // The paper's text, unlike its code, gives the DAN no dropout in these layers.
      [if std.get(member.model, 'encoder', { type: null }).type == 'boe' then 'model']+: { feedforward+: { dropout: 0 } },
    },
    model+: { members: std.map(hasten, super.members) },
  },

  // Three copies of the model, which start afresh in each round.
  tritrain: {
    local this = self,
    unlabelled:: self.test_text,
    model+: { members: std.repeat([this.member], 3) },
    // As in the authors' code, pseudo-labels are upsampled too.
    trainer+: { teaching: { upsample: { '1': 3 } }, num_rounds: 20, patience: 3 },
  },
}
