// Members of an ensemble that differ in kind, and the frozen encoders that they read.
local batches(size) = { batch_sampler: { type: 'bucket', batch_size: size } };

{
  // E5 was trained with a prefix before each text.
  encoder(name, layers=null):: { model_name: name, layers: layers }
                               + (if std.member(std.asciiLower(name), 'e5-') then { prefix: 'query:' } else {}),
  roberta: self.encoder('FacebookAI/roberta-base', [8, 10, 12]),
  uncased: self.encoder('google-bert/bert-base-uncased', [8, 10, 12]),
  multilingual: self.encoder('google-bert/bert-base-multilingual-cased', [8, 10, 12]),
  sentences: self.encoder('intfloat/e5-base-v2'),

  // The same models, reading raw text: piece by piece, as a whole, or with layers that learn.
  pieces(name, layers):: self.encoder(name, layers) { type: 'wsub_pieces' },
  sentence(name):: self.encoder(name) { type: 'wsub_sentence' },
  tuned(name, frozen, learning=3):: self.encoder(name) {
    type: 'wsub_fine_tuned', layers:: null, frozen_layers: frozen, num_layers: learning,
  },

  pooled(encoders):: { type: 'wsub_pooled', encoders: encoders },
  tagger(encoders):: { type: 'wsub_word_tagger', encoders: encoders },
  whitened(encoders):: self.pooled(encoders) { whiten: true, label_names: true, strength: 0.01 },
  spans(encoders):: { type: 'wsub_span_tagger', encoders: encoders },
  tuned_spans(encoder):: self.spans([encoder]) { dropout: 0.2, schedule: { epochs: 5, brisk_steps: 200, weight_decay: 2 } },
  tuned_classes(encoder):: {
    type: 'wsub_classifier',
    encoders: [encoder],
    balance: true,
    schedule: { epochs: 5, learning_rate: 1e-3, tuning_rate: 2e-3, brisk_steps: 200, weight_decay: 2 },
  },
  ngrams: { type: 'wsub_ngrams' },
  patterns(patterns, otherwise):: { type: 'wsub_patterns', patterns: patterns, otherwise: otherwise },

  attention(encoder):: {
    type: 'wsub_trained',
    model: {
      type: 'wsub_sentence_classifier',
      features: encoder,
      dropout: 0.3,
      encoder: { type: 'wsub_attention', embedding_dim: 768 },
    },
    data_loader: batches(64),
    trainer: {
      optimizer: { type: 'adamw', lr: 1e-3, weight_decay: 0.1 },
      learning_rate_scheduler: { type: 'linear_with_warmup', warmup_steps: 20 },
      num_epochs: 5,
      validation_metric: '+f1',
      run_confidence_checks: false,
    },
  },
}
