-- A team index in format 1, by pg_dump: the first release pushed library/ to it as the role ann.
-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA tellback;
ALTER SCHEMA tellback OWNER TO owner;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE tellback.agents (
    agent uuid NOT NULL,
    id text NOT NULL,
    owner text DEFAULT CURRENT_USER NOT NULL,
    origin text NOT NULL,
    name text NOT NULL,
    host text NOT NULL,
    pushed_at timestamp with time zone,
    revision text,
    sessions bigint DEFAULT 0 NOT NULL,
    messages bigint DEFAULT 0 NOT NULL,
    dialogue bigint DEFAULT 0 NOT NULL,
    dialogue_length bigint DEFAULT 0 NOT NULL,
    embedded bigint DEFAULT 0 NOT NULL,
    passages bigint DEFAULT 0 NOT NULL,
    vector_sum public.vector(384),
    first_at text,
    last_at text,
    CONSTRAINT agents_check CHECK ((agent = (md5(((owner || ':'::text) || origin)))::uuid)),
    CONSTRAINT agents_check1 CHECK (((id = ((name || '@'::text) || owner)) AND (strpos(name, '@'::text) = 0)))
);
ALTER TABLE tellback.agents OWNER TO owner;
CREATE TABLE tellback.messages (
    agent uuid NOT NULL,
    uid text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL,
    session_id text NOT NULL COLLATE pg_catalog."C",
    thread text NOT NULL,
    number integer NOT NULL,
    "position" integer,
    tool text NOT NULL,
    role text NOT NULL,
    kind text NOT NULL,
    created_at text COLLATE pg_catalog."C",
    length integer NOT NULL,
    checksum bigint NOT NULL,
    asks boolean NOT NULL,
    is_embedded boolean NOT NULL,
    uuid text,
    tool_name text,
    tool_action text,
    call_id text,
    is_error boolean NOT NULL,
    line integer,
    words tsvector NOT NULL,
    content text NOT NULL
)
PARTITION BY HASH (agent);
ALTER TABLE tellback.messages OWNER TO owner;
CREATE TABLE tellback.messages_0 (
    agent uuid CONSTRAINT messages_agent_not_null NOT NULL,
    uid text CONSTRAINT messages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT messages_fingerprint_not_null NOT NULL,
    session_id text CONSTRAINT messages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    thread text CONSTRAINT messages_thread_not_null NOT NULL,
    number integer CONSTRAINT messages_number_not_null NOT NULL,
    "position" integer,
    tool text CONSTRAINT messages_tool_not_null NOT NULL,
    role text CONSTRAINT messages_role_not_null NOT NULL,
    kind text CONSTRAINT messages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    length integer CONSTRAINT messages_length_not_null NOT NULL,
    checksum bigint CONSTRAINT messages_checksum_not_null NOT NULL,
    asks boolean CONSTRAINT messages_asks_not_null NOT NULL,
    is_embedded boolean CONSTRAINT messages_is_embedded_not_null NOT NULL,
    uuid text,
    tool_name text,
    tool_action text,
    call_id text,
    is_error boolean CONSTRAINT messages_is_error_not_null NOT NULL,
    line integer,
    words tsvector CONSTRAINT messages_words_not_null NOT NULL,
    content text CONSTRAINT messages_content_not_null NOT NULL
);
ALTER TABLE tellback.messages_0 OWNER TO owner;
CREATE TABLE tellback.messages_1 (
    agent uuid CONSTRAINT messages_agent_not_null NOT NULL,
    uid text CONSTRAINT messages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT messages_fingerprint_not_null NOT NULL,
    session_id text CONSTRAINT messages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    thread text CONSTRAINT messages_thread_not_null NOT NULL,
    number integer CONSTRAINT messages_number_not_null NOT NULL,
    "position" integer,
    tool text CONSTRAINT messages_tool_not_null NOT NULL,
    role text CONSTRAINT messages_role_not_null NOT NULL,
    kind text CONSTRAINT messages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    length integer CONSTRAINT messages_length_not_null NOT NULL,
    checksum bigint CONSTRAINT messages_checksum_not_null NOT NULL,
    asks boolean CONSTRAINT messages_asks_not_null NOT NULL,
    is_embedded boolean CONSTRAINT messages_is_embedded_not_null NOT NULL,
    uuid text,
    tool_name text,
    tool_action text,
    call_id text,
    is_error boolean CONSTRAINT messages_is_error_not_null NOT NULL,
    line integer,
    words tsvector CONSTRAINT messages_words_not_null NOT NULL,
    content text CONSTRAINT messages_content_not_null NOT NULL
);
ALTER TABLE tellback.messages_1 OWNER TO owner;
CREATE TABLE tellback.messages_2 (
    agent uuid CONSTRAINT messages_agent_not_null NOT NULL,
    uid text CONSTRAINT messages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT messages_fingerprint_not_null NOT NULL,
    session_id text CONSTRAINT messages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    thread text CONSTRAINT messages_thread_not_null NOT NULL,
    number integer CONSTRAINT messages_number_not_null NOT NULL,
    "position" integer,
    tool text CONSTRAINT messages_tool_not_null NOT NULL,
    role text CONSTRAINT messages_role_not_null NOT NULL,
    kind text CONSTRAINT messages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    length integer CONSTRAINT messages_length_not_null NOT NULL,
    checksum bigint CONSTRAINT messages_checksum_not_null NOT NULL,
    asks boolean CONSTRAINT messages_asks_not_null NOT NULL,
    is_embedded boolean CONSTRAINT messages_is_embedded_not_null NOT NULL,
    uuid text,
    tool_name text,
    tool_action text,
    call_id text,
    is_error boolean CONSTRAINT messages_is_error_not_null NOT NULL,
    line integer,
    words tsvector CONSTRAINT messages_words_not_null NOT NULL,
    content text CONSTRAINT messages_content_not_null NOT NULL
);
ALTER TABLE tellback.messages_2 OWNER TO owner;
CREATE TABLE tellback.messages_3 (
    agent uuid CONSTRAINT messages_agent_not_null NOT NULL,
    uid text CONSTRAINT messages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT messages_fingerprint_not_null NOT NULL,
    session_id text CONSTRAINT messages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    thread text CONSTRAINT messages_thread_not_null NOT NULL,
    number integer CONSTRAINT messages_number_not_null NOT NULL,
    "position" integer,
    tool text CONSTRAINT messages_tool_not_null NOT NULL,
    role text CONSTRAINT messages_role_not_null NOT NULL,
    kind text CONSTRAINT messages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    length integer CONSTRAINT messages_length_not_null NOT NULL,
    checksum bigint CONSTRAINT messages_checksum_not_null NOT NULL,
    asks boolean CONSTRAINT messages_asks_not_null NOT NULL,
    is_embedded boolean CONSTRAINT messages_is_embedded_not_null NOT NULL,
    uuid text,
    tool_name text,
    tool_action text,
    call_id text,
    is_error boolean CONSTRAINT messages_is_error_not_null NOT NULL,
    line integer,
    words tsvector CONSTRAINT messages_words_not_null NOT NULL,
    content text CONSTRAINT messages_content_not_null NOT NULL
);
ALTER TABLE tellback.messages_3 OWNER TO owner;
CREATE TABLE tellback.messages_4 (
    agent uuid CONSTRAINT messages_agent_not_null NOT NULL,
    uid text CONSTRAINT messages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT messages_fingerprint_not_null NOT NULL,
    session_id text CONSTRAINT messages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    thread text CONSTRAINT messages_thread_not_null NOT NULL,
    number integer CONSTRAINT messages_number_not_null NOT NULL,
    "position" integer,
    tool text CONSTRAINT messages_tool_not_null NOT NULL,
    role text CONSTRAINT messages_role_not_null NOT NULL,
    kind text CONSTRAINT messages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    length integer CONSTRAINT messages_length_not_null NOT NULL,
    checksum bigint CONSTRAINT messages_checksum_not_null NOT NULL,
    asks boolean CONSTRAINT messages_asks_not_null NOT NULL,
    is_embedded boolean CONSTRAINT messages_is_embedded_not_null NOT NULL,
    uuid text,
    tool_name text,
    tool_action text,
    call_id text,
    is_error boolean CONSTRAINT messages_is_error_not_null NOT NULL,
    line integer,
    words tsvector CONSTRAINT messages_words_not_null NOT NULL,
    content text CONSTRAINT messages_content_not_null NOT NULL
);
ALTER TABLE tellback.messages_4 OWNER TO owner;
CREATE TABLE tellback.messages_5 (
    agent uuid CONSTRAINT messages_agent_not_null NOT NULL,
    uid text CONSTRAINT messages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT messages_fingerprint_not_null NOT NULL,
    session_id text CONSTRAINT messages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    thread text CONSTRAINT messages_thread_not_null NOT NULL,
    number integer CONSTRAINT messages_number_not_null NOT NULL,
    "position" integer,
    tool text CONSTRAINT messages_tool_not_null NOT NULL,
    role text CONSTRAINT messages_role_not_null NOT NULL,
    kind text CONSTRAINT messages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    length integer CONSTRAINT messages_length_not_null NOT NULL,
    checksum bigint CONSTRAINT messages_checksum_not_null NOT NULL,
    asks boolean CONSTRAINT messages_asks_not_null NOT NULL,
    is_embedded boolean CONSTRAINT messages_is_embedded_not_null NOT NULL,
    uuid text,
    tool_name text,
    tool_action text,
    call_id text,
    is_error boolean CONSTRAINT messages_is_error_not_null NOT NULL,
    line integer,
    words tsvector CONSTRAINT messages_words_not_null NOT NULL,
    content text CONSTRAINT messages_content_not_null NOT NULL
);
ALTER TABLE tellback.messages_5 OWNER TO owner;
CREATE TABLE tellback.messages_6 (
    agent uuid CONSTRAINT messages_agent_not_null NOT NULL,
    uid text CONSTRAINT messages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT messages_fingerprint_not_null NOT NULL,
    session_id text CONSTRAINT messages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    thread text CONSTRAINT messages_thread_not_null NOT NULL,
    number integer CONSTRAINT messages_number_not_null NOT NULL,
    "position" integer,
    tool text CONSTRAINT messages_tool_not_null NOT NULL,
    role text CONSTRAINT messages_role_not_null NOT NULL,
    kind text CONSTRAINT messages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    length integer CONSTRAINT messages_length_not_null NOT NULL,
    checksum bigint CONSTRAINT messages_checksum_not_null NOT NULL,
    asks boolean CONSTRAINT messages_asks_not_null NOT NULL,
    is_embedded boolean CONSTRAINT messages_is_embedded_not_null NOT NULL,
    uuid text,
    tool_name text,
    tool_action text,
    call_id text,
    is_error boolean CONSTRAINT messages_is_error_not_null NOT NULL,
    line integer,
    words tsvector CONSTRAINT messages_words_not_null NOT NULL,
    content text CONSTRAINT messages_content_not_null NOT NULL
);
ALTER TABLE tellback.messages_6 OWNER TO owner;
CREATE TABLE tellback.messages_7 (
    agent uuid CONSTRAINT messages_agent_not_null NOT NULL,
    uid text CONSTRAINT messages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT messages_fingerprint_not_null NOT NULL,
    session_id text CONSTRAINT messages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    thread text CONSTRAINT messages_thread_not_null NOT NULL,
    number integer CONSTRAINT messages_number_not_null NOT NULL,
    "position" integer,
    tool text CONSTRAINT messages_tool_not_null NOT NULL,
    role text CONSTRAINT messages_role_not_null NOT NULL,
    kind text CONSTRAINT messages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    length integer CONSTRAINT messages_length_not_null NOT NULL,
    checksum bigint CONSTRAINT messages_checksum_not_null NOT NULL,
    asks boolean CONSTRAINT messages_asks_not_null NOT NULL,
    is_embedded boolean CONSTRAINT messages_is_embedded_not_null NOT NULL,
    uuid text,
    tool_name text,
    tool_action text,
    call_id text,
    is_error boolean CONSTRAINT messages_is_error_not_null NOT NULL,
    line integer,
    words tsvector CONSTRAINT messages_words_not_null NOT NULL,
    content text CONSTRAINT messages_content_not_null NOT NULL
);
ALTER TABLE tellback.messages_7 OWNER TO owner;
CREATE TABLE tellback.passages (
    agent uuid NOT NULL,
    uid text NOT NULL COLLATE pg_catalog."C",
    start integer NOT NULL,
    stop integer NOT NULL,
    session_id text NOT NULL COLLATE pg_catalog."C",
    tool text NOT NULL,
    role text NOT NULL,
    kind text NOT NULL,
    created_at text COLLATE pg_catalog."C",
    embedding public.halfvec(384) NOT NULL
)
PARTITION BY HASH (agent);
ALTER TABLE tellback.passages OWNER TO owner;
CREATE TABLE tellback.passages_0 (
    agent uuid CONSTRAINT passages_agent_not_null NOT NULL,
    uid text CONSTRAINT passages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    start integer CONSTRAINT passages_start_not_null NOT NULL,
    stop integer CONSTRAINT passages_stop_not_null NOT NULL,
    session_id text CONSTRAINT passages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    tool text CONSTRAINT passages_tool_not_null NOT NULL,
    role text CONSTRAINT passages_role_not_null NOT NULL,
    kind text CONSTRAINT passages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    embedding public.halfvec(384) CONSTRAINT passages_embedding_not_null NOT NULL
);
ALTER TABLE tellback.passages_0 OWNER TO owner;
CREATE TABLE tellback.passages_1 (
    agent uuid CONSTRAINT passages_agent_not_null NOT NULL,
    uid text CONSTRAINT passages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    start integer CONSTRAINT passages_start_not_null NOT NULL,
    stop integer CONSTRAINT passages_stop_not_null NOT NULL,
    session_id text CONSTRAINT passages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    tool text CONSTRAINT passages_tool_not_null NOT NULL,
    role text CONSTRAINT passages_role_not_null NOT NULL,
    kind text CONSTRAINT passages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    embedding public.halfvec(384) CONSTRAINT passages_embedding_not_null NOT NULL
);
ALTER TABLE tellback.passages_1 OWNER TO owner;
CREATE TABLE tellback.passages_2 (
    agent uuid CONSTRAINT passages_agent_not_null NOT NULL,
    uid text CONSTRAINT passages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    start integer CONSTRAINT passages_start_not_null NOT NULL,
    stop integer CONSTRAINT passages_stop_not_null NOT NULL,
    session_id text CONSTRAINT passages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    tool text CONSTRAINT passages_tool_not_null NOT NULL,
    role text CONSTRAINT passages_role_not_null NOT NULL,
    kind text CONSTRAINT passages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    embedding public.halfvec(384) CONSTRAINT passages_embedding_not_null NOT NULL
);
ALTER TABLE tellback.passages_2 OWNER TO owner;
CREATE TABLE tellback.passages_3 (
    agent uuid CONSTRAINT passages_agent_not_null NOT NULL,
    uid text CONSTRAINT passages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    start integer CONSTRAINT passages_start_not_null NOT NULL,
    stop integer CONSTRAINT passages_stop_not_null NOT NULL,
    session_id text CONSTRAINT passages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    tool text CONSTRAINT passages_tool_not_null NOT NULL,
    role text CONSTRAINT passages_role_not_null NOT NULL,
    kind text CONSTRAINT passages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    embedding public.halfvec(384) CONSTRAINT passages_embedding_not_null NOT NULL
);
ALTER TABLE tellback.passages_3 OWNER TO owner;
CREATE TABLE tellback.passages_4 (
    agent uuid CONSTRAINT passages_agent_not_null NOT NULL,
    uid text CONSTRAINT passages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    start integer CONSTRAINT passages_start_not_null NOT NULL,
    stop integer CONSTRAINT passages_stop_not_null NOT NULL,
    session_id text CONSTRAINT passages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    tool text CONSTRAINT passages_tool_not_null NOT NULL,
    role text CONSTRAINT passages_role_not_null NOT NULL,
    kind text CONSTRAINT passages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    embedding public.halfvec(384) CONSTRAINT passages_embedding_not_null NOT NULL
);
ALTER TABLE tellback.passages_4 OWNER TO owner;
CREATE TABLE tellback.passages_5 (
    agent uuid CONSTRAINT passages_agent_not_null NOT NULL,
    uid text CONSTRAINT passages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    start integer CONSTRAINT passages_start_not_null NOT NULL,
    stop integer CONSTRAINT passages_stop_not_null NOT NULL,
    session_id text CONSTRAINT passages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    tool text CONSTRAINT passages_tool_not_null NOT NULL,
    role text CONSTRAINT passages_role_not_null NOT NULL,
    kind text CONSTRAINT passages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    embedding public.halfvec(384) CONSTRAINT passages_embedding_not_null NOT NULL
);
ALTER TABLE tellback.passages_5 OWNER TO owner;
CREATE TABLE tellback.passages_6 (
    agent uuid CONSTRAINT passages_agent_not_null NOT NULL,
    uid text CONSTRAINT passages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    start integer CONSTRAINT passages_start_not_null NOT NULL,
    stop integer CONSTRAINT passages_stop_not_null NOT NULL,
    session_id text CONSTRAINT passages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    tool text CONSTRAINT passages_tool_not_null NOT NULL,
    role text CONSTRAINT passages_role_not_null NOT NULL,
    kind text CONSTRAINT passages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    embedding public.halfvec(384) CONSTRAINT passages_embedding_not_null NOT NULL
);
ALTER TABLE tellback.passages_6 OWNER TO owner;
CREATE TABLE tellback.passages_7 (
    agent uuid CONSTRAINT passages_agent_not_null NOT NULL,
    uid text CONSTRAINT passages_uid_not_null NOT NULL COLLATE pg_catalog."C",
    start integer CONSTRAINT passages_start_not_null NOT NULL,
    stop integer CONSTRAINT passages_stop_not_null NOT NULL,
    session_id text CONSTRAINT passages_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    tool text CONSTRAINT passages_tool_not_null NOT NULL,
    role text CONSTRAINT passages_role_not_null NOT NULL,
    kind text CONSTRAINT passages_kind_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    embedding public.halfvec(384) CONSTRAINT passages_embedding_not_null NOT NULL
);
ALTER TABLE tellback.passages_7 OWNER TO owner;
CREATE TABLE tellback.responses (
    agent uuid NOT NULL,
    key bigint NOT NULL,
    session_id text NOT NULL COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    tool text NOT NULL,
    created_at text COLLATE pg_catalog."C",
    model text NOT NULL,
    variant text NOT NULL,
    input bigint NOT NULL,
    output bigint NOT NULL,
    cache_read bigint NOT NULL,
    cache_write_5m bigint NOT NULL,
    cache_write_1h bigint NOT NULL
)
PARTITION BY HASH (agent);
ALTER TABLE tellback.responses OWNER TO owner;
CREATE TABLE tellback.responses_0 (
    agent uuid CONSTRAINT responses_agent_not_null NOT NULL,
    key bigint CONSTRAINT responses_key_not_null NOT NULL,
    session_id text CONSTRAINT responses_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    tool text CONSTRAINT responses_tool_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    model text CONSTRAINT responses_model_not_null NOT NULL,
    variant text CONSTRAINT responses_variant_not_null NOT NULL,
    input bigint CONSTRAINT responses_input_not_null NOT NULL,
    output bigint CONSTRAINT responses_output_not_null NOT NULL,
    cache_read bigint CONSTRAINT responses_cache_read_not_null NOT NULL,
    cache_write_5m bigint CONSTRAINT responses_cache_write_5m_not_null NOT NULL,
    cache_write_1h bigint CONSTRAINT responses_cache_write_1h_not_null NOT NULL
);
ALTER TABLE tellback.responses_0 OWNER TO owner;
CREATE TABLE tellback.responses_1 (
    agent uuid CONSTRAINT responses_agent_not_null NOT NULL,
    key bigint CONSTRAINT responses_key_not_null NOT NULL,
    session_id text CONSTRAINT responses_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    tool text CONSTRAINT responses_tool_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    model text CONSTRAINT responses_model_not_null NOT NULL,
    variant text CONSTRAINT responses_variant_not_null NOT NULL,
    input bigint CONSTRAINT responses_input_not_null NOT NULL,
    output bigint CONSTRAINT responses_output_not_null NOT NULL,
    cache_read bigint CONSTRAINT responses_cache_read_not_null NOT NULL,
    cache_write_5m bigint CONSTRAINT responses_cache_write_5m_not_null NOT NULL,
    cache_write_1h bigint CONSTRAINT responses_cache_write_1h_not_null NOT NULL
);
ALTER TABLE tellback.responses_1 OWNER TO owner;
CREATE TABLE tellback.responses_2 (
    agent uuid CONSTRAINT responses_agent_not_null NOT NULL,
    key bigint CONSTRAINT responses_key_not_null NOT NULL,
    session_id text CONSTRAINT responses_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    tool text CONSTRAINT responses_tool_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    model text CONSTRAINT responses_model_not_null NOT NULL,
    variant text CONSTRAINT responses_variant_not_null NOT NULL,
    input bigint CONSTRAINT responses_input_not_null NOT NULL,
    output bigint CONSTRAINT responses_output_not_null NOT NULL,
    cache_read bigint CONSTRAINT responses_cache_read_not_null NOT NULL,
    cache_write_5m bigint CONSTRAINT responses_cache_write_5m_not_null NOT NULL,
    cache_write_1h bigint CONSTRAINT responses_cache_write_1h_not_null NOT NULL
);
ALTER TABLE tellback.responses_2 OWNER TO owner;
CREATE TABLE tellback.responses_3 (
    agent uuid CONSTRAINT responses_agent_not_null NOT NULL,
    key bigint CONSTRAINT responses_key_not_null NOT NULL,
    session_id text CONSTRAINT responses_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    tool text CONSTRAINT responses_tool_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    model text CONSTRAINT responses_model_not_null NOT NULL,
    variant text CONSTRAINT responses_variant_not_null NOT NULL,
    input bigint CONSTRAINT responses_input_not_null NOT NULL,
    output bigint CONSTRAINT responses_output_not_null NOT NULL,
    cache_read bigint CONSTRAINT responses_cache_read_not_null NOT NULL,
    cache_write_5m bigint CONSTRAINT responses_cache_write_5m_not_null NOT NULL,
    cache_write_1h bigint CONSTRAINT responses_cache_write_1h_not_null NOT NULL
);
ALTER TABLE tellback.responses_3 OWNER TO owner;
CREATE TABLE tellback.responses_4 (
    agent uuid CONSTRAINT responses_agent_not_null NOT NULL,
    key bigint CONSTRAINT responses_key_not_null NOT NULL,
    session_id text CONSTRAINT responses_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    tool text CONSTRAINT responses_tool_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    model text CONSTRAINT responses_model_not_null NOT NULL,
    variant text CONSTRAINT responses_variant_not_null NOT NULL,
    input bigint CONSTRAINT responses_input_not_null NOT NULL,
    output bigint CONSTRAINT responses_output_not_null NOT NULL,
    cache_read bigint CONSTRAINT responses_cache_read_not_null NOT NULL,
    cache_write_5m bigint CONSTRAINT responses_cache_write_5m_not_null NOT NULL,
    cache_write_1h bigint CONSTRAINT responses_cache_write_1h_not_null NOT NULL
);
ALTER TABLE tellback.responses_4 OWNER TO owner;
CREATE TABLE tellback.responses_5 (
    agent uuid CONSTRAINT responses_agent_not_null NOT NULL,
    key bigint CONSTRAINT responses_key_not_null NOT NULL,
    session_id text CONSTRAINT responses_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    tool text CONSTRAINT responses_tool_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    model text CONSTRAINT responses_model_not_null NOT NULL,
    variant text CONSTRAINT responses_variant_not_null NOT NULL,
    input bigint CONSTRAINT responses_input_not_null NOT NULL,
    output bigint CONSTRAINT responses_output_not_null NOT NULL,
    cache_read bigint CONSTRAINT responses_cache_read_not_null NOT NULL,
    cache_write_5m bigint CONSTRAINT responses_cache_write_5m_not_null NOT NULL,
    cache_write_1h bigint CONSTRAINT responses_cache_write_1h_not_null NOT NULL
);
ALTER TABLE tellback.responses_5 OWNER TO owner;
CREATE TABLE tellback.responses_6 (
    agent uuid CONSTRAINT responses_agent_not_null NOT NULL,
    key bigint CONSTRAINT responses_key_not_null NOT NULL,
    session_id text CONSTRAINT responses_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    tool text CONSTRAINT responses_tool_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    model text CONSTRAINT responses_model_not_null NOT NULL,
    variant text CONSTRAINT responses_variant_not_null NOT NULL,
    input bigint CONSTRAINT responses_input_not_null NOT NULL,
    output bigint CONSTRAINT responses_output_not_null NOT NULL,
    cache_read bigint CONSTRAINT responses_cache_read_not_null NOT NULL,
    cache_write_5m bigint CONSTRAINT responses_cache_write_5m_not_null NOT NULL,
    cache_write_1h bigint CONSTRAINT responses_cache_write_1h_not_null NOT NULL
);
ALTER TABLE tellback.responses_6 OWNER TO owner;
CREATE TABLE tellback.responses_7 (
    agent uuid CONSTRAINT responses_agent_not_null NOT NULL,
    key bigint CONSTRAINT responses_key_not_null NOT NULL,
    session_id text CONSTRAINT responses_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    uid text COLLATE pg_catalog."C",
    tool text CONSTRAINT responses_tool_not_null NOT NULL,
    created_at text COLLATE pg_catalog."C",
    model text CONSTRAINT responses_model_not_null NOT NULL,
    variant text CONSTRAINT responses_variant_not_null NOT NULL,
    input bigint CONSTRAINT responses_input_not_null NOT NULL,
    output bigint CONSTRAINT responses_output_not_null NOT NULL,
    cache_read bigint CONSTRAINT responses_cache_read_not_null NOT NULL,
    cache_write_5m bigint CONSTRAINT responses_cache_write_5m_not_null NOT NULL,
    cache_write_1h bigint CONSTRAINT responses_cache_write_1h_not_null NOT NULL
);
ALTER TABLE tellback.responses_7 OWNER TO owner;
CREATE TABLE tellback.sessions (
    agent uuid NOT NULL,
    session_id text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL,
    tool text NOT NULL,
    title text,
    cwd text,
    branch text,
    continues text,
    created_at text COLLATE pg_catalog."C",
    last_activity text COLLATE pg_catalog."C",
    messages bigint NOT NULL,
    dialogue bigint NOT NULL,
    dialogue_length bigint NOT NULL,
    embedded bigint NOT NULL,
    passages bigint NOT NULL,
    vector_sum public.vector(384)
)
PARTITION BY HASH (agent);
ALTER TABLE tellback.sessions OWNER TO owner;
CREATE TABLE tellback.sessions_0 (
    agent uuid CONSTRAINT sessions_agent_not_null NOT NULL,
    session_id text CONSTRAINT sessions_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT sessions_fingerprint_not_null NOT NULL,
    tool text CONSTRAINT sessions_tool_not_null NOT NULL,
    title text,
    cwd text,
    branch text,
    continues text,
    created_at text COLLATE pg_catalog."C",
    last_activity text COLLATE pg_catalog."C",
    messages bigint CONSTRAINT sessions_messages_not_null NOT NULL,
    dialogue bigint CONSTRAINT sessions_dialogue_not_null NOT NULL,
    dialogue_length bigint CONSTRAINT sessions_dialogue_length_not_null NOT NULL,
    embedded bigint CONSTRAINT sessions_embedded_not_null NOT NULL,
    passages bigint CONSTRAINT sessions_passages_not_null NOT NULL,
    vector_sum public.vector(384)
);
ALTER TABLE tellback.sessions_0 OWNER TO owner;
CREATE TABLE tellback.sessions_1 (
    agent uuid CONSTRAINT sessions_agent_not_null NOT NULL,
    session_id text CONSTRAINT sessions_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT sessions_fingerprint_not_null NOT NULL,
    tool text CONSTRAINT sessions_tool_not_null NOT NULL,
    title text,
    cwd text,
    branch text,
    continues text,
    created_at text COLLATE pg_catalog."C",
    last_activity text COLLATE pg_catalog."C",
    messages bigint CONSTRAINT sessions_messages_not_null NOT NULL,
    dialogue bigint CONSTRAINT sessions_dialogue_not_null NOT NULL,
    dialogue_length bigint CONSTRAINT sessions_dialogue_length_not_null NOT NULL,
    embedded bigint CONSTRAINT sessions_embedded_not_null NOT NULL,
    passages bigint CONSTRAINT sessions_passages_not_null NOT NULL,
    vector_sum public.vector(384)
);
ALTER TABLE tellback.sessions_1 OWNER TO owner;
CREATE TABLE tellback.sessions_2 (
    agent uuid CONSTRAINT sessions_agent_not_null NOT NULL,
    session_id text CONSTRAINT sessions_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT sessions_fingerprint_not_null NOT NULL,
    tool text CONSTRAINT sessions_tool_not_null NOT NULL,
    title text,
    cwd text,
    branch text,
    continues text,
    created_at text COLLATE pg_catalog."C",
    last_activity text COLLATE pg_catalog."C",
    messages bigint CONSTRAINT sessions_messages_not_null NOT NULL,
    dialogue bigint CONSTRAINT sessions_dialogue_not_null NOT NULL,
    dialogue_length bigint CONSTRAINT sessions_dialogue_length_not_null NOT NULL,
    embedded bigint CONSTRAINT sessions_embedded_not_null NOT NULL,
    passages bigint CONSTRAINT sessions_passages_not_null NOT NULL,
    vector_sum public.vector(384)
);
ALTER TABLE tellback.sessions_2 OWNER TO owner;
CREATE TABLE tellback.sessions_3 (
    agent uuid CONSTRAINT sessions_agent_not_null NOT NULL,
    session_id text CONSTRAINT sessions_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT sessions_fingerprint_not_null NOT NULL,
    tool text CONSTRAINT sessions_tool_not_null NOT NULL,
    title text,
    cwd text,
    branch text,
    continues text,
    created_at text COLLATE pg_catalog."C",
    last_activity text COLLATE pg_catalog."C",
    messages bigint CONSTRAINT sessions_messages_not_null NOT NULL,
    dialogue bigint CONSTRAINT sessions_dialogue_not_null NOT NULL,
    dialogue_length bigint CONSTRAINT sessions_dialogue_length_not_null NOT NULL,
    embedded bigint CONSTRAINT sessions_embedded_not_null NOT NULL,
    passages bigint CONSTRAINT sessions_passages_not_null NOT NULL,
    vector_sum public.vector(384)
);
ALTER TABLE tellback.sessions_3 OWNER TO owner;
CREATE TABLE tellback.sessions_4 (
    agent uuid CONSTRAINT sessions_agent_not_null NOT NULL,
    session_id text CONSTRAINT sessions_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT sessions_fingerprint_not_null NOT NULL,
    tool text CONSTRAINT sessions_tool_not_null NOT NULL,
    title text,
    cwd text,
    branch text,
    continues text,
    created_at text COLLATE pg_catalog."C",
    last_activity text COLLATE pg_catalog."C",
    messages bigint CONSTRAINT sessions_messages_not_null NOT NULL,
    dialogue bigint CONSTRAINT sessions_dialogue_not_null NOT NULL,
    dialogue_length bigint CONSTRAINT sessions_dialogue_length_not_null NOT NULL,
    embedded bigint CONSTRAINT sessions_embedded_not_null NOT NULL,
    passages bigint CONSTRAINT sessions_passages_not_null NOT NULL,
    vector_sum public.vector(384)
);
ALTER TABLE tellback.sessions_4 OWNER TO owner;
CREATE TABLE tellback.sessions_5 (
    agent uuid CONSTRAINT sessions_agent_not_null NOT NULL,
    session_id text CONSTRAINT sessions_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT sessions_fingerprint_not_null NOT NULL,
    tool text CONSTRAINT sessions_tool_not_null NOT NULL,
    title text,
    cwd text,
    branch text,
    continues text,
    created_at text COLLATE pg_catalog."C",
    last_activity text COLLATE pg_catalog."C",
    messages bigint CONSTRAINT sessions_messages_not_null NOT NULL,
    dialogue bigint CONSTRAINT sessions_dialogue_not_null NOT NULL,
    dialogue_length bigint CONSTRAINT sessions_dialogue_length_not_null NOT NULL,
    embedded bigint CONSTRAINT sessions_embedded_not_null NOT NULL,
    passages bigint CONSTRAINT sessions_passages_not_null NOT NULL,
    vector_sum public.vector(384)
);
ALTER TABLE tellback.sessions_5 OWNER TO owner;
CREATE TABLE tellback.sessions_6 (
    agent uuid CONSTRAINT sessions_agent_not_null NOT NULL,
    session_id text CONSTRAINT sessions_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT sessions_fingerprint_not_null NOT NULL,
    tool text CONSTRAINT sessions_tool_not_null NOT NULL,
    title text,
    cwd text,
    branch text,
    continues text,
    created_at text COLLATE pg_catalog."C",
    last_activity text COLLATE pg_catalog."C",
    messages bigint CONSTRAINT sessions_messages_not_null NOT NULL,
    dialogue bigint CONSTRAINT sessions_dialogue_not_null NOT NULL,
    dialogue_length bigint CONSTRAINT sessions_dialogue_length_not_null NOT NULL,
    embedded bigint CONSTRAINT sessions_embedded_not_null NOT NULL,
    passages bigint CONSTRAINT sessions_passages_not_null NOT NULL,
    vector_sum public.vector(384)
);
ALTER TABLE tellback.sessions_6 OWNER TO owner;
CREATE TABLE tellback.sessions_7 (
    agent uuid CONSTRAINT sessions_agent_not_null NOT NULL,
    session_id text CONSTRAINT sessions_session_id_not_null NOT NULL COLLATE pg_catalog."C",
    fingerprint text CONSTRAINT sessions_fingerprint_not_null NOT NULL,
    tool text CONSTRAINT sessions_tool_not_null NOT NULL,
    title text,
    cwd text,
    branch text,
    continues text,
    created_at text COLLATE pg_catalog."C",
    last_activity text COLLATE pg_catalog."C",
    messages bigint CONSTRAINT sessions_messages_not_null NOT NULL,
    dialogue bigint CONSTRAINT sessions_dialogue_not_null NOT NULL,
    dialogue_length bigint CONSTRAINT sessions_dialogue_length_not_null NOT NULL,
    embedded bigint CONSTRAINT sessions_embedded_not_null NOT NULL,
    passages bigint CONSTRAINT sessions_passages_not_null NOT NULL,
    vector_sum public.vector(384)
);
ALTER TABLE tellback.sessions_7 OWNER TO owner;
CREATE TABLE tellback.settings (
    format integer NOT NULL,
    model text NOT NULL,
    dimensions integer NOT NULL
);
ALTER TABLE tellback.settings OWNER TO owner;
ALTER TABLE ONLY tellback.messages ATTACH PARTITION tellback.messages_0 FOR VALUES WITH (modulus 8, remainder 0);
ALTER TABLE ONLY tellback.messages ATTACH PARTITION tellback.messages_1 FOR VALUES WITH (modulus 8, remainder 1);
ALTER TABLE ONLY tellback.messages ATTACH PARTITION tellback.messages_2 FOR VALUES WITH (modulus 8, remainder 2);
ALTER TABLE ONLY tellback.messages ATTACH PARTITION tellback.messages_3 FOR VALUES WITH (modulus 8, remainder 3);
ALTER TABLE ONLY tellback.messages ATTACH PARTITION tellback.messages_4 FOR VALUES WITH (modulus 8, remainder 4);
ALTER TABLE ONLY tellback.messages ATTACH PARTITION tellback.messages_5 FOR VALUES WITH (modulus 8, remainder 5);
ALTER TABLE ONLY tellback.messages ATTACH PARTITION tellback.messages_6 FOR VALUES WITH (modulus 8, remainder 6);
ALTER TABLE ONLY tellback.messages ATTACH PARTITION tellback.messages_7 FOR VALUES WITH (modulus 8, remainder 7);
ALTER TABLE ONLY tellback.passages ATTACH PARTITION tellback.passages_0 FOR VALUES WITH (modulus 8, remainder 0);
ALTER TABLE ONLY tellback.passages ATTACH PARTITION tellback.passages_1 FOR VALUES WITH (modulus 8, remainder 1);
ALTER TABLE ONLY tellback.passages ATTACH PARTITION tellback.passages_2 FOR VALUES WITH (modulus 8, remainder 2);
ALTER TABLE ONLY tellback.passages ATTACH PARTITION tellback.passages_3 FOR VALUES WITH (modulus 8, remainder 3);
ALTER TABLE ONLY tellback.passages ATTACH PARTITION tellback.passages_4 FOR VALUES WITH (modulus 8, remainder 4);
ALTER TABLE ONLY tellback.passages ATTACH PARTITION tellback.passages_5 FOR VALUES WITH (modulus 8, remainder 5);
ALTER TABLE ONLY tellback.passages ATTACH PARTITION tellback.passages_6 FOR VALUES WITH (modulus 8, remainder 6);
ALTER TABLE ONLY tellback.passages ATTACH PARTITION tellback.passages_7 FOR VALUES WITH (modulus 8, remainder 7);
ALTER TABLE ONLY tellback.responses ATTACH PARTITION tellback.responses_0 FOR VALUES WITH (modulus 8, remainder 0);
ALTER TABLE ONLY tellback.responses ATTACH PARTITION tellback.responses_1 FOR VALUES WITH (modulus 8, remainder 1);
ALTER TABLE ONLY tellback.responses ATTACH PARTITION tellback.responses_2 FOR VALUES WITH (modulus 8, remainder 2);
ALTER TABLE ONLY tellback.responses ATTACH PARTITION tellback.responses_3 FOR VALUES WITH (modulus 8, remainder 3);
ALTER TABLE ONLY tellback.responses ATTACH PARTITION tellback.responses_4 FOR VALUES WITH (modulus 8, remainder 4);
ALTER TABLE ONLY tellback.responses ATTACH PARTITION tellback.responses_5 FOR VALUES WITH (modulus 8, remainder 5);
ALTER TABLE ONLY tellback.responses ATTACH PARTITION tellback.responses_6 FOR VALUES WITH (modulus 8, remainder 6);
ALTER TABLE ONLY tellback.responses ATTACH PARTITION tellback.responses_7 FOR VALUES WITH (modulus 8, remainder 7);
ALTER TABLE ONLY tellback.sessions ATTACH PARTITION tellback.sessions_0 FOR VALUES WITH (modulus 8, remainder 0);
ALTER TABLE ONLY tellback.sessions ATTACH PARTITION tellback.sessions_1 FOR VALUES WITH (modulus 8, remainder 1);
ALTER TABLE ONLY tellback.sessions ATTACH PARTITION tellback.sessions_2 FOR VALUES WITH (modulus 8, remainder 2);
ALTER TABLE ONLY tellback.sessions ATTACH PARTITION tellback.sessions_3 FOR VALUES WITH (modulus 8, remainder 3);
ALTER TABLE ONLY tellback.sessions ATTACH PARTITION tellback.sessions_4 FOR VALUES WITH (modulus 8, remainder 4);
ALTER TABLE ONLY tellback.sessions ATTACH PARTITION tellback.sessions_5 FOR VALUES WITH (modulus 8, remainder 5);
ALTER TABLE ONLY tellback.sessions ATTACH PARTITION tellback.sessions_6 FOR VALUES WITH (modulus 8, remainder 6);
ALTER TABLE ONLY tellback.sessions ATTACH PARTITION tellback.sessions_7 FOR VALUES WITH (modulus 8, remainder 7);
INSERT INTO tellback.agents VALUES
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'shop@ann', 'ann', '037855080d9cf862', 'shop', 'laptop', '2026-12-26 09:03:02.120601+00', '3c5fdffcae9aeb6c', 5, 55, 19, 657, 19, 19, '[-0.84188825,0.074584626,-0.40098035,-0.20310427,-0.04347357,-0.46870875,0.29050723,-0.6757872,0.46431845,-0.20493674,-0.09723117,1.0561349,0.06812791,-0.33414313,0.21637627,-0.28629327,0.14226957,0.06769419,-0.7524146,-0.5222217,-0.35141855,-0.44413248,-0.38046104,0.15240598,0.021134555,-0.51926005,-0.108711824,0.06596239,-0.5843561,-0.55745775,0.3403328,0.2785521,-0.50395375,-0.30632728,0.6256467,0.31751525,0.2416539,-0.7233205,0.26710808,-0.6993364,0.39666194,-0.22447991,-0.71644396,0.7619502,-0.32026717,0.0883222,-0.25780725,0.37217072,0.56620586,0.20101894,0.5126933,0.0981745,-0.0022826754,0.2620627,-0.84130454,0.3691588,0.285278,-0.3458984,-0.018308545,-0.025963634,-0.15299702,-0.32688215,-0.028327461,0.43442482,-0.58482385,0.2917241,-0.051660158,-0.49013802,0.2590973,0.11854896,0.11220862,0.3144848,-0.27859184,-0.5495052,0.11954972,-0.033184566,0.08400966,-0.6545801,-0.01686272,-0.58998245,-0.42357966,-0.58761483,0.16251461,0.17256382,-0.037225485,-0.057261087,0.1781562,0.06679705,0.24880564,-0.066158205,0.17739822,0.6851153,0.8795078,-0.21512407,-0.6036177,-0.08992231,-0.13612826,0.47264636,-0.31677085,0.7661347,0.046216287,0.6551077,0.3405183,0.30409276,0.2562512,-0.59516186,-0.19428968,0.053110655,0.16428629,-0.16543975,0.09897077,0.47737232,0.49739924,0.42654943,-0.2761667,1.3164389,-0.34549767,0.1761773,-0.051110867,-0.28079042,0.60177493,0.5833363,-0.11018629,-0.75294363,-0.14587855,-0.4518716,0.15257041,0,-0.38254908,0.5184595,-0.09324071,-0.34964037,0.56559753,-0.0049085096,-0.37051493,-0.08220778,-0.12480397,-0.17371395,-0.8081831,0.015436159,0.27986535,-0.14227399,-0.14600283,0.02863583,0.3009522,0.8043039,0.77696085,0.023144566,0.30412468,-0.8712252,0.036068685,0.26639277,0.07533284,0.29344586,0.090074494,-0.027536787,0.64814067,0.05238379,0.182419,0.17220947,0.28818157,0.9365702,-0.23695251,0.25700098,0.4610778,-0.3475988,0.009796101,-0.954144,-0.7679504,0.7152903,-0.5813509,0.08517826,-0.91677254,-0.6282119,0.080203876,-0.34308553,0.9928984,1.012138,-0.6740284,0.5602418,0.36895493,0.083233394,-0.53223145,-0.9251626,0.29141095,-0.30680308,0.110186614,-0.09490418,0.27157405,-0.16840044,-0.16335669,0.07388558,-0.4900743,0.46179312,0.07262532,-0.11891244,-0.1750238,-0.011775933,0.009085286,0.5745841,0.9682524,-0.62803876,-0.20543833,-0.3511067,0.46464553,0.6173705,0.48433512,0.41624564,0.6649227,-0.6136481,-0.23545533,0.9605777,0.20619588,0.18892786,0.38298368,-0.012074843,-0.43105313,0.2775973,0.185285,0.02027604,0.23377176,0.057373278,0.46258813,0,-0.36887476,-0.6954957,-0.63066,0.49109474,0.4193595,-0.29118267,-0.15200286,0.4439188,-0.35570663,-0.049706124,-0.07552705,0.29050913,-0.11657209,0.41746882,-0.0028554574,0.19093947,0.92363894,-0.107702665,0.031562366,0.059993625,-0.13592806,0.7778055,-0.07763852,0.44845375,-0.05297383,0.2828414,-0.13570237,-0.12475379,-0.97581875,-0.40283188,0.45715335,-0.39051813,-0.7149863,-0.098594606,-0.08551136,-0.30977926,-0.3176005,1.1868441,-0.4674905,0.22582375,0.79444146,-0.1702731,-0.2866498,0.15388618,-0.115937956,0.09995447,0.043267466,-0.17078072,-0.45869365,0.82429683,-0.52528447,0.14567551,0.009167206,-0.17439362,-0.18012112,0.13859203,0.37318623,0.018558785,-0.2786345,0.00907724,-0.025924137,-0.009237636,-0.07370515,0.65464085,0.4408947,-0.26812077,0.39522368,0.3744176,0.9094369,0.327592,0.41708863,-0.29107645,-0.24571922,0.14566581,0.26239988,0.0088737365,-0.004702151,-0.7884485,-0.54892355,-0.10559561,0.00909695,-0.17378156,-0.13586363,0.13631845,0.4295501,-0.48447457,0.06381668,-0.23123267,0.35012254,0.24151489,-0.301538,-0.14150926,-0.38096645,0.095082924,-0.40610507,0,0.075124085,0.31438637,0.72986984,0.401128,0.41083428,-0.63456243,-0.14359689,0.77057934,-0.5648886,-0.050117537,0.2419453,-0.1307298,-0.06350222,-0.5445499,-0.16513337,0.2239786,0.05434429,-0.5285764,-0.9409492,-0.5128816,-1.084208,0.5334585,-0.17937946,-0.21897289,-0.26260465,0.1753402,0.6978145,0.5555505,0.65283287,-0.36175278,-0.4855189,0.19365716,-0.28591952,-0.16694045,-0.25682515,-0.52167106,-0.7717028,0.14350994,-0.38164085,-0.21287954,-0.6354501,-0.07369174,0.20093659,0.3448767,0.20674054,0.24926335,-1.3071406,-0.23523936,0.5950247,-0.31708768,-0.6251282,-0.4664341,0.35988718,0.79447436,0.59704524,-0.3041436,0.5436826,0.104209736,1.2531894,0.19963473,0.32592908,-0.7483986,-0.44703197,-0.11947034]', '2026-09-15T09:12:50.186Z', '2026-12-25T15:00:54.005Z');
INSERT INTO tellback.messages_1 VALUES
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'fbb3f9fd8a5a6f90', '38269a8ee572df3a', 'notes-c4367ca771e12e68', '', 0, 0, 'tellback', 'system', 'episode', '2026-12-25T15:00:54.005Z', 9, 3448901045, false, true, NULL, NULL, NULL, NULL, false, NULL, '''at'':6 ''close'':5 ''four'':7 ''fridai'':9 ''hour'':2 ''note'':10 ''of'':11 ''on'':8 ''open'':1 ''shop'':12 ''the'':3 ''warehous'':4', 'Opening hours
The warehouse closes at four on Fridays.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '600559d32a177ac0', 'f13a8c594b6025ad', '659b6b6f-6141-41bc-b336-16481b73e3ed', '', 0, 0, 'tellback', 'user', 'prompt', '2026-12-25T15:00:53.952Z', 6, 1016930948, false, true, NULL, NULL, NULL, NULL, false, NULL, '''me'':2,8 ''remind'':1,7 ''the'':5,11 ''to'':3,9 ''tomato'':6,12 ''water'':4,10', 'Remind me to water the tomatoes.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '7ef63061a349a3e8', '78a7fca13bfd9618', '659b6b6f-6141-41bc-b336-16481b73e3ed', '', 1, 1, 'tellback', 'assistant', 'reply', '2026-12-25T15:00:53.971Z', 2, 316437908, false, true, NULL, NULL, NULL, NULL, false, NULL, '''i'':1 ''will'':2', 'I will.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'eb3f8740b37d1eb8', '14418423aad560f7', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 0, 0, 'claude-code', 'user', 'prompt', '2026-10-13T08:47:28.313Z', 28, 2901790356, true, true, '39194242-a2ed-4bbd-9464-ecc280b0c08b', NULL, NULL, NULL, false, 1, '''actual'':27 ''again'':6 ''and'':9,32 ''checkout'':17 ''do'':25 ''drop'':30 ''everyon'':11 ''in'':13,35 ''it'':29 ''keep'':33 ''last'':7 ''memori'':5 ''middl'':15 ''month'':24 ''need'':28 ''night'':8 ''of'':4,16 ''out'':3,12 ''postgr'':36 ''ran'':2 ''redi'':1,31 ''s'':19 ''session'':34 ''sign'':10 ''that'':18 ''the'':14,20 ''thi'':23 ''third'':21 ''time'':22 ''we'':26', 'Redis ran out of memory again last night and signed everyone out in the middle of checkout. That''s the third time this month. Do we actually need it?'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '8e6b27d00897f91b', 'ee94ede1c3ff74e9', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 1, NULL, 'claude-code', 'assistant', 'tool_call', '2026-10-13T08:47:41.108Z', 30, 1305352930, false, false, 'd5ab8b4d-15b4-4aeb-a4a4-5effccb573d9', 'Agent', NULL, 'toolu_019fc2d07b8f2ab53451d013', false, 2, '''and'':22 ''anyth'':31 ''call'':27 ''chang'':30 ''descript'':1 ''do'':28 ''everi'':11 ''explor'':8 ''find'':2 ''how'':23 ''in'':15 ''is'':26 ''it'':20,25 ''list'':10 ''not'':29 ''of'':4,13 ''often'':24 ''prompt'':9 ''redi'':5,14 ''repositori'':17 ''store'':21 ''subag'':6 ''thi'':16 ''type'':7 ''us'':3,12 ''what'':19 ''with'':18', 'description: Find uses of Redis
subagent_type: Explore
prompt: List every use of Redis in this repository, with what it stores and how often it is called. Do not change anything.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'ba6fe248f3c3c437', '19e0f2028fb41f64', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 2, NULL, 'claude-code', 'tool', 'tool_result', '2026-10-13T08:48:47.713Z', 45, 364440499, false, false, 'b6246771-c845-4070-a377-1407e8e72789', 'Agent', NULL, 'toolu_019fc2d07b8f2ab53451d013', false, 4, '''1'':5 ''2'':14 ''3'':24 ''5'':22 ''a'':12 ''all'':32 ''allkei'':40 ''alreadi'':51 ''and'':46 ''attempt'':30 ''auth'':7 ''cach'':20 ''catalog'':16 ''counter'':31 ''for'':21 ''ha'':2 ''in'':29,52 ''instanc'':36 ''is'':50 ''job'':48 ''limit'':26 ''lru'':41 ''maxmemori'':38 ''minut'':23 ''noth'':42 ''on'':10,35 ''page'':19 ''polici'':39 ''postgr'':53 ''product'':18 ''pub'':44 ''py'':8,17,27 ''queue'':49 ''read'':11 ''redi'':1 ''request'':13 ''session'':9 ''share'':34 ''shop'':6,15,25 ''sign'':28 ''sub'':45 ''the'':47 ''three'':3,33 ''us'':4,43 ''with'':37', 'Redis has three uses:

1. `shop/auth.py`: sessions, one read a request
2. `shop/catalog.py`: product pages, cached for 5 minutes
3. `shop/limits.py`: sign-in attempt counters

All three share one instance with `maxmemory-policy allkeys-lru`. Nothing uses pub/sub, and the job queue is already in Postgres.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'd34f75a66e20dbcc', '5ef58ae934312aed', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 3, NULL, 'claude-code', 'assistant', 'tool_call', '2026-10-13T08:49:04.906Z', 9, 1811750059, false, false, '66c1494e-7691-406f-a555-abfeb8c9817a', 'Bash', 'shell', 'toolu_017a605a330698a1c0093492', false, 5, '''bench'':8 ''cach'':4,12 ''compar'':11 ''measur'':1 ''page'':9 ''py'':10 ''python'':6 ''save'':5 ''script'':7 ''the'':3 ''what'':2', '# Measure what the cache saves
python scripts/bench_pages.py --compare-cache'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '1420d5f65b78e8af', '918a0fca1f726e60', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 4, NULL, 'claude-code', 'tool', 'tool_result', '2026-10-13T08:49:11.853Z', 38, 1827821299, false, false, '2b855c1f-28aa-4a51-b98c-67c215bd448f', 'Bash', NULL, 'toolu_017a605a330698a1c0093492', false, 6, '''0'':24 ''11'':5 ''14'':14 ''19'':8 ''24'':17 ''30'':30 ''38'':32 ''4'':25 ''cach'':3 ''dai'':31 ''in'':21 ''last'':29 ''lookup'':20 ''ms'':6,9,15,18,26 ''p50'':4,13,23 ''p95'':7,16 ''page'':2,11 ''peak'':27 ''postgr'':22 ''product'':1,10 ''request'':33 ''s'':34 ''session'':19 ''traffic'':28 ''uncach'':12', 'product page, cached:    p50 11 ms  p95 19 ms
product page, uncached:  p50 14 ms  p95 24 ms
session lookup in Postgres: p50 0.4 ms
peak traffic, last 30 days: 38 requests/s'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '18a6c752064d7df7', '72cdddcd61e255a7', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 5, 1, 'claude-code', 'assistant', 'reply', '2026-10-13T08:49:21.833Z', 100, 352502462, false, true, 'd39630d6-9c90-41ef-a56b-adf9a7e6529b', NULL, NULL, NULL, false, 7, '''0'':66 ''1'':10 ''2'':35 ''3'':42,56 ''38'':52 ''4'':67 ''a'':24,45,54,62,71,79 ''also'':86 ''and'':16,48,73,99 ''at'':51 ''backup'':78 ''bare'':38 ''be'':93 ''but'':90 ''by'':76 ''cach'':17,28,37 ''can'':58 ''caus'':12 ''cover'':75 ''crawler'':25 ''do'':59 ''drop'':5 ''evict'':30,89 ''fill'':26 ''for'':7,83,101 ''help'':39 ''i'':2 ''instanc'':21 ''is'':74 ''it'':11,40,91 ''just'':82 ''lookup'':64 ''make'':33 ''more'':95 ''ms'':43,68 ''no'':1 ''on'':20,44,94 ''our'':77 ''outag'':14 ''page'':18,47 ''pai'':100 ''peak'':50 ''postgr'':57 ''product'':46 ''reason'':9 ''recommend'':3 ''redi'':6,29,81 ''request'':53 ''rest'':61 ''restart'':72 ''room'':34 ''run'':98 ''save'':41 ''second'':55,80 ''servic'':96 ''session'':15,31,63,84 ''share'':19 ''so'':22 ''stop'':87 ''surviv'':70 ''take'':65 ''the'':13,27,36,60,88 ''there'':69 ''three'':8 ''to'':32,97 ''we'':4,49 ''when'':23 ''would'':85,92', 'No. I recommend we **drop Redis**, for three reasons:

1. **It caused the outages.** Sessions and cached pages share one instance, so when a crawler fills the cache, Redis evicts sessions to make room.
2. **The cache barely helps.** It saves 3 ms on a product page, and we peak at 38 requests a second.
3. **Postgres can do the rest.** A session lookup takes 0.4 ms there, survives a restart, and is covered by our backups.

A second Redis just for sessions would also stop the evictions, but it would be one more service to run and pay for.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '0e565489690dc4b7', '97cb66fe6232cac5', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 6, 2, 'claude-code', 'user', 'prompt', '2026-10-13T08:52:01.007Z', 21, 3662391681, false, true, '59b44e92-effd-4eea-a842-bc19796f74ad', NULL, NULL, NULL, false, 8, '''a'':10 ''agre'':1 ''and'':13 ''be'':6 ''by'':19 ''first'':12 ''for'':8 ''get'':16 ''less'':3 ''migrat'':21 ''nobodi'':14 ''on'':2 ''out'':18 ''page'':7 ''plan'':11 ''should'':15 ''sign'':17 ''the'':20 ''thing'':4 ''to'':5 ''write'':9', 'Agreed, one less thing to be paged for. Write a plan first, and nobody should get signed out by the migration.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'ae0934d2988eb82d', 'd35ce2d41d0110da', '8857f9a4-3908-4227-859d-b9165b0ee76f', 'acfbf33609cfc8652', 0, NULL, 'claude-code', 'user', 'injected', '2026-10-13T08:47:49.788Z', 22, 1224261566, false, false, 'ce5b2a92-31f5-4707-9a45-e18ac2216b02', NULL, NULL, NULL, false, 1, '''and'':13 ''anyth'':22 ''call'':18 ''chang'':21 ''do'':19 ''everi'':2 ''how'':14 ''in'':6 ''is'':17 ''it'':11,16 ''list'':1 ''not'':20 ''of'':4 ''often'':15 ''redi'':5 ''repositori'':8 ''store'':12 ''thi'':7 ''us'':3 ''what'':10 ''with'':9', 'List every use of Redis in this repository, with what it stores and how often it is called. Do not change anything.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'e7bc3975bebf74ed', '1d1211c2a5c79396', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 7, 3, 'claude-code', 'assistant', 'plan', '2026-10-13T08:52:18.011Z', 78, 1804371037, false, true, '31dec4f4-df2a-4b79-bc8e-80b36f0e2289', 'ExitPlanMode', NULL, 'toolu_018c5c718c74fc1e27e9e06f', false, 9, '''1'':5 ''2'':19 ''256'':14 ''3'':35 ''4'':44 ''500'':63 ''a'':7,65,68,77 ''ad'':76 ''add'':6 ''again'':59 ''an'':41 ''and'':52 ''attempt'':39 ''befor'':75 ''by'':11 ''cach'':48,50,78 ''cdn'':69 ''cooki'':17 ''copi'':20 ''count'':36 ''delet'':45 ''deploi'':28 ''dure'':26 ''front'':71 ''if'':60 ''in'':38,40,70 ''is'':32 ''kei'':10 ''live'':21 ''move'':1 ''nobodi'':31 ''of'':15,24,72 ''off'':2 ''out'':23,34 ''page'':74 ''pass'':62 ''product'':47,73 ''put'':67 ''py'':51 ''redi'':3,25,54 ''request'':64 ''second'':66 ''server'':79 ''servic'':55 ''session'':8,22 ''sha'':13 ''shop'':49 ''sign'':33,37 ''so'':29 ''step'':4 ''tabl'':9,43 ''that'':30 ''the'':12,16,27,46,53 ''think'':58 ''to'':57 ''traffic'':61 ''unlog'':42 ''valu'':18 ''when'':56', '# Move off Redis

## Steps
1. Add a `sessions` table, keyed by the SHA-256 of the cookie value.
2. Copy live sessions out of Redis during the deploy, so that nobody is signed out.
3. Count sign-in attempts in an unlogged table.
4. Delete the product cache, `shop/cache.py` and the Redis service.

## When to think again
If traffic passes 500 requests a second, put a CDN in front of product pages before adding a cache server.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '0bb5250b15aa46a0', 'c706766b282599a2', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 8, NULL, 'claude-code', 'tool', 'tool_result', '2026-10-13T08:52:25.621Z', 10, 3339245239, false, false, '3678bc8d-4078-4f0a-872a-98d23606defc', 'ExitPlanMode', NULL, 'toolu_018c5c718c74fc1e27e9e06f', false, 10, '''approv'':3 ''can'':7 ''code'':10 ''ha'':2 ''now'':8 ''plan'':5 ''start'':9 ''user'':1 ''you'':6 ''your'':4', 'User has approved your plan. You can now start coding.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'a042b2638b244e44', 'd92372d40501043e', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 9, NULL, 'claude-code', 'assistant', 'tool_call', '2026-10-13T08:52:41.134Z', 61, 2730837330, false, false, '5a9196f0-bd6b-481a-a8f6-e0bd0f977044', 'Edit', 'edit', 'toolu_013d93fd804c25d64affdcd1', false, 11, '''14'':39 ''32'':12 ''at'':33 ''auth'':5 ''custom'':21,30,46 ''dai'':40 ''db'':23 ''digest'':45 ''encod'':44 ''execut'':24 ''expir'':32 ''f'':15 ''file'':2 ''hash'':29 ''id'':8,18,22,28,31,43,47 ''insert'':25 ''interv'':38 ''into'':26 ''now'':37 ''projectdir'':3 ''py'':6 ''redi'':13 ''s'':35,36 ''second'':20 ''secret'':9 ''session'':7,16,17,19,27,42 ''setex'':14 ''sha256'':41 ''shop'':4 ''token'':10 ''updat'':1 ''urlsaf'':11 ''valu'':34', '*** Update File: [[projectdir]]/shop/auth.py
     session_id = secrets.token_urlsafe(32)
-    redis.setex(f"session:{session_id}", SESSION_SECONDS, customer_id)
+    db.execute(
+        "INSERT INTO sessions (id_hash, customer_id, expires_at) VALUES (%s, %s, now() + interval ''14 days'')",
+        [sha256(session_id.encode()).digest(), customer_id],
+    )'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'bbfac6eae4abd21b', 'd8f175b0e4890b0c', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 10, NULL, 'claude-code', 'tool', 'tool_result', '2026-10-13T08:52:49.315Z', 7, 1175252704, false, false, 'e77ffe48-d0a6-4c17-9556-585ea997f351', 'Edit', NULL, 'toolu_013d93fd804c25d64affdcd1', false, 12, '''auth'':5 ''been'':8 ''file'':2 ''ha'':7 ''projectdir'':3 ''py'':6 ''shop'':4 ''successfulli'':10 ''the'':1 ''updat'':9', 'The file [[projectdir]]/shop/auth.py has been updated successfully.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '92e905f4c42ac43c', 'b4bd91bc714562ab', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 11, NULL, 'claude-code', 'assistant', 'tool_call', '2026-10-13T08:53:00.168Z', 27, 3063659604, false, false, 'c6c91b92-70ac-46ac-9f70-301704c9d78d', 'Edit', 'edit', 'toolu_01d3bf6d6bae4b5b844a7034', false, 13, '''256mb'':14 ''7'':9 ''allkei'':17 ''command'':10 ''compos'':4 ''file'':2 ''imag'':7 ''lru'':18 ''maxmemori'':13,15 ''polici'':16 ''postgr'':19 ''projectdir'':3 ''redi'':6,8,11 ''server'':12 ''updat'':1 ''yaml'':5', '*** Update File: [[projectdir]]/compose.yaml
-  redis:
-    image: redis:7
-    command: redis-server --maxmemory 256mb --maxmemory-policy allkeys-lru
   postgres:'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'f8798a9f959abc35', '46a8cd54f1d8b3c4', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 12, NULL, 'claude-code', 'tool', 'tool_result', '2026-10-13T08:53:02.633Z', 7, 1877482362, false, false, '265974a7-cc96-4f46-86aa-7d550101b811', 'Edit', NULL, 'toolu_01d3bf6d6bae4b5b844a7034', false, 14, '''been'':7 ''compos'':4 ''file'':2 ''ha'':6 ''projectdir'':3 ''successfulli'':9 ''the'':1 ''updat'':8 ''yaml'':5', 'The file [[projectdir]]/compose.yaml has been updated successfully.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '0b542ec070ddc6fc', '848dc503caca608e', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 13, NULL, 'claude-code', 'assistant', 'tool_call', '2026-10-13T08:53:13.408Z', 15, 2347239992, false, false, 'c6c80e2b-c8c6-44b2-bb84-44d18e317041', 'Bash', 'shell', 'toolu_017936d5243d35702c1eea1f', false, 15, '''all'':7 ''and'':5 ''cach'':3,12 ''git'':9 ''modul'':4 ''py'':13 ''pytest'':14 ''q'':15 ''remov'':1 ''rm'':10 ''run'':6 ''shop'':11 ''test'':8 ''the'':2', '# Remove the cache module and run all tests
git rm shop/cache.py && pytest -q'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'bb27e9827be51a55', '2510b9b05c133f7d', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 14, NULL, 'claude-code', 'tool', 'tool_result', '2026-10-13T08:53:15.257Z', 6, 1813618388, false, false, '30f97058-3f9d-42f9-8e8b-ec948f6f915f', 'Bash', NULL, 'toolu_017936d5243d35702c1eea1f', false, 16, '''11'':8 ''142'':5 ''52'':9 ''cach'':3 ''in'':7 ''pass'':6 ''py'':4 ''rm'':1 ''shop'':2', 'rm ''shop/cache.py''
142 passed in 11.52s'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'c4bce1ac5f1a8192', 'cb130d9e975a9d57', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 15, NULL, 'claude-code', 'assistant', 'tool_call', '2026-10-13T08:53:23.141Z', 18, 3896403915, false, false, '831d03bf-9b2b-46c0-816b-ee06f92e2339', 'Bash', 'shell', 'toolu_011905d5c5b2e75a0acd8be1', false, 17, '''a'':6 ''add'':5 ''and'':12 ''chang'':3 ''commit'':1,8 ''drop'':10 ''git'':4,7 ''in'':15 ''keep'':13 ''m'':9 ''postgr'':16 ''redi'':11 ''session'':14 ''the'':2', '# Commit the change
git add -A && git commit -m "Drop Redis and keep sessions in Postgres"'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '12e71df93db4edc5', '5f6d3f1a61c4648e', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 16, NULL, 'claude-code', 'tool', 'tool_result', '2026-10-13T08:53:25.736Z', 17, 3472687457, false, false, '888564e8-8216-458f-b3cc-ef0346f5a1b4', 'Bash', NULL, 'toolu_011905d5c5b2e75a0acd8be1', false, 18, '''118'':16 ''46e4099'':3 ''71'':14 ''8'':11 ''and'':6 ''chang'':13 ''delet'':17 ''drop'':1,4 ''file'':12 ''in'':9 ''insert'':15 ''keep'':7 ''postgr'':10 ''redi'':2,5 ''session'':8', '[drop-redis 46e4099] Drop Redis and keep sessions in Postgres
 8 files changed, 71 insertions(+), 118 deletions(-)'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '2ced3575f2d9834e', 'b88f948d318fbff8', '8857f9a4-3908-4227-859d-b9165b0ee76f', '', 17, 4, 'claude-code', 'assistant', 'reply', '2026-10-13T08:53:41.876Z', 35, 3060903110, false, true, '8f3c4be3-ec3b-4605-8274-a3ebed84e91e', NULL, NULL, NULL, false, 19, '''6379'':39 ''and'':5,11 ''ar'':8,14 ''befor'':25 ''contain'':29 ''copi'':33 ''deploi'':24 ''dure'':22 ''each'':17 ''from'':36 ''gone'':3 ''in'':9 ''is'':2 ''limit'':7 ''localhost'':38 ''old'':28 ''on'':16 ''onc'':21 ''page'':13 ''postgr'':10 ''product'':12 ''py'':35 ''python'':31 ''rate'':6 ''redi'':1,37 ''render'':15 ''request'':18 ''run'':19 ''script'':32 ''session'':4,34 ''sh'':30 ''stop'':26 ''the'':23,27 ''thi'':20', 'Redis is gone. Sessions and rate limits are in Postgres, and product pages are rendered on each request. Run this once during the deploy, before stopping the old container:

```sh
python scripts/copy_sessions.py --from redis://localhost:6379
```'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '64a1485feaaa3610', 'feeb02f1e9789d57', '8857f9a4-3908-4227-859d-b9165b0ee76f', 'acfbf33609cfc8652', 1, NULL, 'claude-code', 'assistant', 'tool_call', '2026-10-13T08:47:58.121Z', 4, 2226383381, false, false, 'ca44eb86-0726-425c-bd56-a926076b3e36', 'Grep', NULL, 'toolu_01669340d17e44973d4882a5', false, 2, '''content'':6 ''maxmemori'':3 ''mode'':5 ''output'':4 ''pattern'':1 ''redi'':2', 'pattern: redis\.|maxmemory
output_mode: content'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '57d0718bad33cad1', '9332f67068225649', '8857f9a4-3908-4227-859d-b9165b0ee76f', 'acfbf33609cfc8652', 2, NULL, 'claude-code', 'tool', 'tool_result', '2026-10-13T08:48:01.357Z', 31, 89208671, false, false, '9aea6429-b149-4e24-b192-b70442594052', 'Grep', NULL, 'toolu_01669340d17e44973d4882a5', false, 3, '''13'':4 ''18'':38 ''256mb'':43 ''300'':24 ''41'':18 ''9'':29 ''address'':35 ''allkei'':46 ''attempt'':30 ''auth'':2 ''catalog'':16 ''command'':39 ''compos'':36 ''custom'':13 ''f'':7,21,33 ''id'':10,14 ''incr'':32 ''limit'':27 ''login'':34 ''lru'':47 ''maxmemori'':42,44 ''page'':25 ''polici'':45 ''product'':22 ''py'':3,17,28 ''redi'':5,19,31,40 ''second'':12 ''server'':41 ''session'':8,9,11 ''setex'':6,20 ''shop'':1,15,26 ''slug'':23 ''yaml'':37', 'shop/auth.py:13:    redis.setex(f"session:{session_id}", SESSION_SECONDS, customer_id)
shop/catalog.py:41:    redis.setex(f"product:{slug}", 300, page)
shop/limits.py:9:    attempts = redis.incr(f"login:{address}")
compose.yaml:18:    command: redis-server --maxmemory 256mb --maxmemory-policy allkeys-lru'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'f0bdf27d0bbc0c34', '211ea2f13db7687b', '8857f9a4-3908-4227-859d-b9165b0ee76f', 'acfbf33609cfc8652', 3, 0, 'claude-code', 'assistant', 'reply', '2026-10-13T08:48:07.664Z', 43, 364440499, false, true, '5675f6ad-325b-45dd-b857-29763a12917c', NULL, NULL, NULL, false, 4, '''1'':5 ''2'':14 ''3'':24 ''5'':22 ''a'':12 ''all'':32 ''allkei'':40 ''alreadi'':51 ''and'':46 ''attempt'':30 ''auth'':7 ''cach'':20 ''catalog'':16 ''counter'':31 ''for'':21 ''ha'':2 ''in'':29,52 ''instanc'':36 ''is'':50 ''job'':48 ''limit'':26 ''lru'':41 ''maxmemori'':38 ''minut'':23 ''noth'':42 ''on'':10,35 ''page'':19 ''polici'':39 ''postgr'':53 ''product'':18 ''pub'':44 ''py'':8,17,27 ''queue'':49 ''read'':11 ''redi'':1 ''request'':13 ''session'':9 ''share'':34 ''shop'':6,15,25 ''sign'':28 ''sub'':45 ''the'':47 ''three'':3,33 ''us'':4,43 ''with'':37', 'Redis has three uses:

1. `shop/auth.py`: sessions, one read a request
2. `shop/catalog.py`: product pages, cached for 5 minutes
3. `shop/limits.py`: sign-in attempt counters

All three share one instance with `maxmemory-policy allkeys-lru`. Nothing uses pub/sub, and the job queue is already in Postgres.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'c1a41576ad499ec2', '1f5c5b3db2ed110e', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 0, 0, 'claude-code', 'user', 'prompt', '2026-09-24T14:03:41.921Z', 24, 3552208418, true, true, 'd269a9a5-ae65-4f33-be3b-890b93f448b3', NULL, NULL, NULL, false, 1, '''a'':16 ''apart'':19 ''both'':9 ''can'':20 ''charg'':4,27 ''custom'':2 ''doubl'':26 ''few'':17 ''find'':22 ''fix'':25 ''for'':6 ''from'':28 ''have'':11 ''in'':14 ''order'':10 ''out'':23 ''payment'':15 ''row'':13 ''second'':18 ''ship'':7 ''stripe'':29 ''twice'':5 ''two'':1,12 ''webhook'':30 ''were'':3 ''why'':24 ''yesterdai'':8 ''you'':21', 'Two customers were charged twice for shipping yesterday. Both orders have two rows in payments, a few seconds apart. Can you find out why?'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'c290926227f61af3', 'b45d5fd64a85d5f8', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 1, NULL, 'claude-code', 'assistant', 'tool_call', '2026-09-24T14:03:51.846Z', 11, 3015155667, false, false, '7e62aa0a-1df9-4d78-9c65-39382b0537e6', 'Bash', 'shell', 'toolu_01b774eb48db40af72158370', false, 2, '''2'':13 ''checkout'':6 ''complet'':8 ''event'':4 ''for'':2 ''grep'':5 ''log'':9,11 ''look'':1 ''repeat'':3 ''session'':7 ''tail'':12 ''webhook'':10', '# Look for repeated events
grep checkout.session.completed logs/webhooks.log | tail -2'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '356a915ea83377f6', '9374c1667bcd3906', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 2, NULL, 'claude-code', 'tool', 'tool_result', '2026-09-24T14:03:53.318Z', 10, 286722032, false, false, 'bd0561e6-211c-40cf-8995-2399c4aaeac1', 'Bash', NULL, 'toolu_01b774eb48db40af72158370', false, 4, '''0'':25 ''07'':3 ''16'':1,14 ''2s'':13 ''31'':12 ''41'':2,15 ''5120'':10,23 ''52'':16 ''8f21'':5,18 ''9s'':26 ''checkout'':6,19 ''complet'':8,21 ''evt'':4,17 ''order'':9,22 ''session'':7,20 ''took'':11,24', '16:41:07 evt_8f21 checkout.session.completed order=5120 took=31.2s
16:41:52 evt_8f21 checkout.session.completed order=5120 took=0.9s'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'b2708dfb7ffc7a5a', '9b448c70fd1ba5b7', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 3, 1, 'claude-code', 'assistant', 'reply', '2026-09-24T14:04:03.056Z', 45, 344569450, false, true, '230d977e-e225-4159-8720-771f8ca81811', NULL, NULL, NULL, false, 5, '''31'':17 ''again'':27 ''and'':23 ''answer'':14 ''arriv'':4 ''at'':30 ''be'':44 ''befor'':12 ''deliveri'':28 ''enough'':40 ''event'':3,26 ''faster'':37 ''ha'':42 ''handler'':7,36 ''idempot'':45 ''invoic'':11 ''is'':29,38 ''it'':13,41 ''least'':31 ''make'':34 ''not'':39 ''onc'':32 ''our'':6 ''out'':22 ''pdf'':10 ''render'':8 ''same'':2 ''second'':18 ''sent'':24 ''so'':19,33 ''stripe'':20 ''the'':1,9,25,35 ''time'':21 ''to'':43 ''took'':16 ''twice'':5 ''which'':15', 'The same event arrived twice. Our handler renders the PDF invoice before it answers, which took 31 seconds, so Stripe timed out and sent the event again. Delivery is at least once, so making the handler faster is not enough: it has to be **idempotent**.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'cd509455ae1c6598', '3bcce2862d7c6d32', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 4, 2, 'claude-code', 'user', 'prompt', '2026-09-24T14:07:26.912Z', 10, 2417554283, true, true, 'b4d66a3a-4746-4a4d-8cdb-305fdd2e1609', NULL, NULL, NULL, false, 6, '''alreadi'':9 ''check'':4 ''could'':1 ''is'':8 ''just'':3 ''order'':7 ''paid'':10 ''the'':6 ''we'':2 ''whether'':5', 'Could we just check whether the order is already paid?'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '48507922fdd75461', '62bfede9888bc191', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 5, 3, 'claude-code', 'assistant', 'reply', '2026-09-24T14:07:31.157Z', 26, 4215730817, false, true, '3bbbe9ea-a894-4c89-bb61-867626bb7dbd', NULL, NULL, NULL, false, 7, '''a'':3,14 ''befor'':11 ''both'':8 ''can'':7 ''constraint'':16 ''databas'':23 ''deliveri'':6 ''either'':12 ''event'':19 ''id'':20 ''leav'':2 ''let'':21 ''on'':17,25 ''pick'':24 ''race'':4 ''read'':9 ''that'':1 ''the'':18,22 ''two'':5 ''uniqu'':15 ''unpaid'':10 ''winner'':26 ''write'':13', 'That leaves a race: two deliveries can both read `unpaid` before either writes. A unique constraint on the event id lets the database pick one winner.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '53b6a1846503618b', 'd21cb7d0bef2fcb9', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 6, NULL, 'claude-code', 'assistant', 'tool_call', '2026-09-24T14:07:42.993Z', 81, 2061293039, false, false, '254b0c4e-010c-4759-882c-9cbc43435cc5', 'Edit', 'edit', 'toolu_01d4c28c7c26847f0316909e', false, 8, '''charg'':10,42 ''conflict'':34 ''db'':21,24 ''def'':7 ''do'':35 ''enqueu'':48 ''event'':9,12,17,29,37,44,51 ''execut'':25 ''file'':2 ''first'':23,40 ''handl'':8 ''id'':14,19,30,38,46,53 ''if'':39 ''insert'':26 ''into'':27 ''invoic'':16,50 ''job'':47 ''noth'':36 ''on'':33 ''order'':13,18,45,52 ''projectdir'':3 ''py'':6 ''render'':15,49 ''rowcount'':41 ''s'':32 ''ship'':11,43 ''shop'':4 ''stripe'':28 ''transact'':22 ''updat'':1 ''valu'':31 ''webhook'':5 ''with'':20', '*** Update File: [[projectdir]]/shop/webhooks.py
 def handle(event):
-    charge_shipping(event.order_id)
-    render_invoice(event.order_id)
+    with db.transaction():
+        first = db.execute("INSERT INTO stripe_events (id) VALUES (%s) ON CONFLICT DO NOTHING", [event.id])
+        if first.rowcount:
+            charge_shipping(event.order_id)
+            jobs.enqueue("render_invoice", event.order_id)'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '6d352ab63891e105', 'c0442b7338d10d7f', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 7, NULL, 'claude-code', 'tool', 'tool_result', '2026-09-24T14:07:47.345Z', 7, 339729451, false, false, '519088f5-90fb-4d11-9c1c-aaf75e8766ed', 'Edit', NULL, 'toolu_01d4c28c7c26847f0316909e', false, 9, '''been'':8 ''file'':2 ''ha'':7 ''projectdir'':3 ''py'':6 ''shop'':4 ''successfulli'':10 ''the'':1 ''updat'':9 ''webhook'':5', 'The file [[projectdir]]/shop/webhooks.py has been updated successfully.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'a607526f2fdf5929', 'e1c95e9c788d03b9', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 8, NULL, 'claude-code', 'assistant', 'tool_call', '2026-09-24T14:08:03.410Z', 8, 3110726230, false, false, 'cc4169a3-ae3a-4b7f-9fe0-1893f3aed0b6', 'Bash', 'shell', 'toolu_01b0c43120203626f3fe39c0', false, 10, '''py'':10 ''pytest'':5 ''q'':6 ''run'':1 ''test'':4,7,8 ''the'':2 ''webhook'':3,9', '# Run the webhook tests
pytest -q tests/test_webhooks.py'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '90605962a6408861', '27cbe072d43b1db9', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 9, NULL, 'claude-code', 'tool', 'tool_result', '2026-09-24T14:08:08.884Z', 15, 476694510, false, false, '1a81682c-64e5-4cad-a623-7a0465e7e423', 'Bash', NULL, 'toolu_01b0c43120203626f3fe39c0', true, 11, '''1'':17 ''10'':23 ''2'':22 ''6'':19 ''doe'':14 ''error'':9 ''event'':13 ''exist'':16 ''fail'':1,18 ''in'':21 ''not'':15 ''pass'':20 ''psycopg'':8 ''py'':5 ''relat'':11 ''replai'':7 ''stripe'':12 ''tabl'':25 ''test'':2,3,6 ''undefin'':24 ''undefinedt'':10 ''webhook'':4', 'FAILED tests/test_webhooks.py::test_replay - psycopg.errors.UndefinedTable: relation "stripe_events" does not exist
1 failed, 6 passed in 2.10s'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '591e7e17a497c069', '69226ab53b70e060', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 10, NULL, 'claude-code', 'assistant', 'tool_call', '2026-09-24T14:08:13.533Z', 27, 456531042, false, false, '000f49c8-1a35-4ca0-8d75-985d99c94309', 'Write', 'edit', 'toolu_01668368a260cd0b7b45145c', false, 12, '''0012'':5 ''add'':1 ''at'':18 ''creat'':9 ''default'':22 ''event'':7,12 ''file'':2 ''id'':13 ''kei'':16 ''migrat'':4 ''not'':20 ''now'':23 ''null'':21 ''primari'':15 ''projectdir'':3 ''receiv'':17 ''sql'':8 ''stripe'':6,11 ''tabl'':10 ''text'':14 ''timestamptz'':19', '*** Add File: [[projectdir]]/migrations/0012_stripe_events.sql
+CREATE TABLE stripe_events (
+    id text PRIMARY KEY,
+    received_at timestamptz NOT NULL DEFAULT now()
+);'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '63039c787cfc112e', '48ab936e01f53d85', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 11, NULL, 'claude-code', 'tool', 'tool_result', '2026-09-24T14:08:19.067Z', 5, 3014080344, false, false, '5d158a2f-f2ee-4e45-99f9-919c895fd7b3', 'Write', NULL, 'toolu_01668368a260cd0b7b45145c', false, 13, '''0012'':7 ''at'':4 ''creat'':2 ''event'':9 ''file'':1 ''migrat'':6 ''projectdir'':5 ''sql'':10 ''stripe'':8 ''successfulli'':3', 'File created successfully at: [[projectdir]]/migrations/0012_stripe_events.sql'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'e0938b13a79d993f', '32f8f5e5cd7afe72', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 12, NULL, 'claude-code', 'assistant', 'tool_call', '2026-09-24T14:08:25.851Z', 11, 1997545546, false, false, '7961fd92-5d39-40a8-9a2e-f80f58ee8571', 'Bash', 'shell', 'toolu_01120033068739fa9d1de2a0', false, 14, '''again'':4 ''and'':2 ''make'':5 ''migrat'':1,6 ''py'':12 ''pytest'':7 ''q'':8 ''test'':3,9,10 ''webhook'':11', '# Migrate and test again
make migrate && pytest -q tests/test_webhooks.py'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'b8dc2226e2d9aa02', '08d01d79ee9f3cfe', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 13, NULL, 'claude-code', 'tool', 'tool_result', '2026-09-24T14:08:27.834Z', 6, 1497295533, false, false, 'fa529ba3-fe3b-4ada-bcf2-0724d953ee26', 'Bash', NULL, 'toolu_01120033068739fa9d1de2a0', false, 15, '''0012'':2 ''2'':8 ''31'':9 ''7'':5 ''appli'':1 ''event'':4 ''in'':7 ''pass'':6 ''stripe'':3', 'Applied 0012_stripe_events
7 passed in 2.31s'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '9d517d9c15f60ad3', '6cfa6e3d62d95c41', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 14, NULL, 'claude-code', 'assistant', 'tool_call', '2026-09-24T14:08:43.267Z', 16, 4048787249, false, false, '3488f876-05e9-49f3-842e-7fc229540a6e', 'Bash', 'shell', 'toolu_014fd58d7bdc968b7afb2c68', false, 16, '''a'':6 ''add'':5 ''chang'':3 ''commit'':1,8 ''each'':11 ''event'':13 ''git'':4,7 ''handl'':10 ''m'':9 ''onc'':14 ''stripe'':12 ''the'':2', '# Commit the change
git add -A && git commit -m "Handle each Stripe event once"'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '2a4e0b944eb9e42a', '679459e0a05f4578', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 15, NULL, 'claude-code', 'tool', 'tool_result', '2026-09-24T14:08:51.874Z', 15, 3920457568, false, false, 'b0a844e5-2587-4e6b-9c9b-cf35873be078', 'Bash', NULL, 'toolu_014fd58d7bdc968b7afb2c68', false, 17, '''2'':8,13 ''774b15d'':2 ''9'':11 ''chang'':10 ''delet'':14 ''each'':4 ''event'':6 ''file'':9 ''handl'':3 ''insert'':12 ''main'':1 ''onc'':7 ''stripe'':5', '[main 774b15d] Handle each Stripe event once
 2 files changed, 9 insertions(+), 2 deletions(-)'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '902da526e6088e79', 'e69bf326e6c64dc8', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '', 16, 4, 'claude-code', 'assistant', 'reply', '2026-09-24T14:09:07.556Z', 26, 280911397, false, true, '2ac34446-e883-41d4-9de0-099784b5a818', NULL, NULL, NULL, false, 18, '''5120'':24 ''5133'':26 ''a'':2,14 ''and'':8,25 ''background'':15 ''custom'':19 ''doe'':6 ''event'':4 ''fix'':1 ''in'':13 ''invoic'':10 ''is'':11 ''job'':16 ''need'':21 ''noth'':7 ''now'':5 ''order'':23 ''refund'':22 ''render'':12 ''repeat'':3 ''still'':20 ''the'':9,17 ''two'':18', 'Fixed. A repeated event now does nothing, and the invoice is rendered in a background job. The two customers still need refunds: orders 5120 and 5133.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'c2d618e65e596152', '4b289bb47fbb589e', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 0, 0, 'claude-code', 'user', 'prompt', '2026-09-15T09:12:50.186Z', 24, 3175380114, true, true, '1818e811-892f-402b-923f-0824128b2f33', NULL, NULL, NULL, false, 1, '''ani'':22 ''authent'':3 ''befor'':4 ''beta'':6 ''choos'':26 ''custom'':28 ''doe'':21 ''everi'':19 ''go'':9 ''how'':27 ''i'':7 ''in'':13,30 ''jwt'':12 ''local'':31 ''localstorag'':14 ''need'':2 ''not'':24 ''reason'':23 ''s'':17 ''sign'':29 ''sinc'':15 ''storag'':32 ''that'':16 ''the'':5 ''to'':10,25 ''tutori'':20 ''us'':11 ''wa'':8 ''we'':1 ''what'':18', 'We need authentication before the beta. I was going to use JWTs in localStorage, since that''s what every tutorial does. Any reason not to?'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '9957bb6892394df0', '287b4d713d63108c', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 1, NULL, 'claude-code', 'assistant', 'tool_call', '2026-09-15T09:12:59.459Z', 10, 3858771530, false, false, '6cad4a26-8d11-4ece-9738-f7d93d9c1724', 'Bash', 'shell', 'toolu_010ed9049531985d5d9dc9f8', false, 2, '''2'':13 ''add'':8 ''ar'':4 ''how'':2 ''jinja'':12 ''jinja2templ'':10 ''middlewar'':9 ''n'':7 ''page'':3 ''rg'':6 ''see'':1 ''serv'':5 ''shop'':11 ''templat'':14', '# See how pages are served
rg -n "add_middleware|Jinja2Templates" shop/'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '2be69df828fde184', '51faecf80da8bbb4', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 2, NULL, 'claude-code', 'tool', 'tool_result', '2026-09-15T09:13:00.932Z', 4, 531519453, false, false, '39263059-f28c-405d-9fb1-7c2390c192cf', 'Bash', NULL, 'toolu_010ed9049531985d5d9dc9f8', false, 4, '''14'':4 ''19'':13 ''2'':19 ''add'':15 ''app'':2,11,14 ''directori'':7 ''g'':21 ''gzipmiddlewar'':17 ''jinja'':18 ''jinja2templ'':6 ''middlewar'':16,23 ''py'':3,12 ''shop'':1,8,10 ''templat'':5,9,20 ''zip'':22', 'shop/app.py:14:templates = Jinja2Templates(directory="shop/templates")
shop/app.py:19:app.add_middleware(GZipMiddleware)'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '6391966c21f31668', '764fbc6d4f69a9df', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 3, 1, 'claude-code', 'assistant', 'reply', '2026-09-15T09:13:09.882Z', 93, 3750263245, false, true, '8e81973e-0bec-47b0-b898-d190f9ebdacc', NULL, NULL, NULL, false, 5, '''a'':33,59,75 ''an'':11,24 ''and'':52 ''app'':3 ''ar'':47 ''be'':62 ''bui'':64 ''by'':23 ''check'':43 ''cooki'':13,21,67 ''cost'':39 ''csrf'':70 ''d'':5 ''delet'':36 ''deni'':34 ''do'':68 ''each'':78 ''everywher'':31 ''for'':1 ''form'':79 ''ha'':56 ''http'':80 ''httponli'':12 ''i'':4 ''in'':10,18 ''inject'':25 ''instead'':14 ''jwt'':16,17 ''lax'':73 ''list'':35 ''local'':82 ''localstorag'':19 ''lookup'':45 ''need'':32,69 ''no'':28,53 ''noth'':66 ''of'':15 ''on'':44,49,50,77 ''onli'':81 ''origin'':51 ''other'':54 ''out'':30 ''page'':46 ''per'':40 ''plu'':74 ''protect'':71 ''readabl'':22 ''render'':48 ''request'':41 ''row'':38 ''same'':84 ''samesit'':72 ''script'':26 ''server'':7 ''servic'':55 ''session'':9,20 ''side'':8 ''sign'':29 ''signatur'':42 ''site'':85 ''so'':61 ''stateless'':63 ''storag'':83 ''the'':37 ''thi'':2 ''to'':57 ''token'':60,76 ''us'':6,65 ''verifi'':58 ''ye'':27', 'For this app I''d use **server-side sessions in an HttpOnly cookie** instead of JWTs.

| | JWT in localStorage | Session cookie |
|---|---|---|
| Readable by an injected script | yes | no |
| "Sign out everywhere" | needs a deny list | delete the rows |
| Cost per request | signature check | one lookup |

Pages are rendered on one origin and no other service has to verify a token, so being stateless buys us nothing. Cookies do need CSRF protection: `SameSite=Lax` plus a token on each form.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '6a1dc6ebbe86dbe1', '754761fa12950ae3', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 4, 2, 'claude-code', 'user', 'prompt', '2026-09-15T09:16:41.576Z', 20, 2817792969, true, true, '8a6a63ec-24ed-46a4-ab4c-b2424a23d596', NULL, NULL, NULL, false, 6, '''a'':8 ''abl'':5 ''about'':18 ''account'':10 ''be'':4 ''ha'':2 ''hash'':20 ''immedi'':11 ''it'':15 ''lock'':7 ''password'':19 ''session'':16 ''settl'':14 ''so'':12 ''stolen'':9 ''support'':1 ''that'':13 ''to'':3,6 ''what'':17', 'Support has to be able to lock a stolen account immediately, so that settles it. Sessions. What about password hashing?'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '63f4929693d3455f', '0bb1a2d230fb2c31', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 5, 3, 'claude-code', 'assistant', 'reply', '2026-09-15T09:16:53.144Z', 29, 3448839185, false, true, '8c38fb29-18f1-45d2-9f55-7203301850c5', NULL, NULL, NULL, false, 7, '''72'':13 ''alreadi'':27 ''and'':9 ''argon2'':3 ''argon2id'':1 ''as'':19 ''bcrypt'':20 ''byte'':14 ''cach'':32 ''cffi'':4 ''doe'':21 ''for'':29 ''go'':23 ''ha'':11 ''hard'':8 ''in'':24 ''is'':6 ''it'':5,10 ''limit'':15 ''memori'':7 ''no'':12 ''on'':16 ''password'':18 ''product'':31 ''redi'':25 ''run'':28 ''session'':22 ''the'':17,30 ''through'':2 ''which'':26', 'Argon2id through `argon2-cffi`. It is memory-hard, and it has no 72-byte limit on the password as bcrypt does. Sessions go in Redis, which already runs for the product cache.'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '33afa3f85f4970ff', '60effbf8ba92d063', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 6, NULL, 'claude-code', 'assistant', 'tool_call', '2026-09-15T09:16:57.038Z', 55, 2368308415, false, false, '881ed162-ae2e-4154-bf15-052434b9b5df', 'Write', 'edit', 'toolu_01907a701012f037b64ce422', false, 8, '''14'':20 ''24'':21 ''32'':36 ''3600'':22 ''add'':1 ''argon2'':10 ''auth'':5 ''cach'':15 ''cooki'':49 ''custom'':29,45 ''def'':25 ''f'':39 ''file'':2 ''from'':9,13 ''hasher'':23,60 ''httponli'':53 ''id'':30,32,42,46,52 ''import'':7,11,16 ''lax'':58 ''password'':59 ''passwordhash'':12,24 ''projectdir'':3 ''py'':6 ''redi'':17,37 ''respons'':28,47 ''samesit'':57 ''second'':19,44 ''secret'':8,33 ''secur'':55 ''session'':18,27,31,40,41,43,51 ''set'':48 ''setex'':38 ''shop'':4,14 ''sid'':50 ''start'':26 ''token'':34 ''true'':54,56 ''urlsaf'':35', '*** Add File: [[projectdir]]/shop/auth.py
+import secrets
+
+from argon2 import PasswordHasher
+
+from shop.cache import redis
+
+SESSION_SECONDS = 14 * 24 * 3600
+hasher = PasswordHasher()
+
+
+def start_session(response, customer_id):
+    session_id = secrets.token_urlsafe(32)
+    redis.setex(f"session:{session_id}", SESSION_SECONDS, customer_id)
+    response.set_cookie("sid", session_id, httponly=True, secure=True, samesite="lax")'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'a89d501e6fcb42b1', '6f8439ff7eb8f175', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 7, NULL, 'claude-code', 'tool', 'tool_result', '2026-09-15T09:17:01.459Z', 5, 344226241, false, false, 'ec66a787-95e7-41d1-b731-af10506bf2ef', 'Write', NULL, 'toolu_01907a701012f037b64ce422', false, 9, '''at'':4 ''auth'':7 ''creat'':2 ''file'':1 ''projectdir'':5 ''py'':8 ''shop'':6 ''successfulli'':3', 'File created successfully at: [[projectdir]]/shop/auth.py'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '28a3bba6bdea13f4', '408ce7c75a1f8067', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 8, NULL, 'claude-code', 'assistant', 'tool_call', '2026-09-15T09:17:08.962Z', 8, 3795910622, false, false, 'babced20-57ee-45cd-a009-02c77ebff206', 'Bash', 'shell', 'toolu_014cbd875c90a9587403e430', false, 10, '''auth'':10 ''in'':4 ''py'':11 ''pytest'':6 ''q'':7 ''run'':1 ''sign'':3 ''test'':5,8,9 ''the'':2', '# Run the sign-in tests
pytest -q tests/test_auth.py'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '2b1a183745c717fe', 'b8f68dcb1a4f840b', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 9, NULL, 'claude-code', 'tool', 'tool_result', '2026-09-15T09:17:13.553Z', 5, 4255429130, false, false, '1e398f10-12bd-4ace-baec-bd389be4bcfc', 'Bash', NULL, 'toolu_014cbd875c90a9587403e430', false, 11, '''1'':4 ''84'':5 ''9'':1 ''in'':3 ''pass'':2', '.........
9 passed in 1.84s'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '9392f5a16628cc0a', '0585f08a81853cdc', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 10, NULL, 'claude-code', 'assistant', 'tool_call', '2026-09-15T09:17:30.983Z', 17, 4159418718, false, false, '92b1d3f2-8ede-4d7a-83ba-ea9e13deef86', 'Bash', 'shell', 'toolu_01c1d3fc2a3af4d46b0a18e8', false, 12, '''a'':6 ''add'':5 ''chang'':3 ''commit'':1,8 ''cooki'':15 ''custom'':11 ''git'':4,7 ''in'':12 ''m'':9 ''session'':14 ''sign'':10 ''the'':2 ''with'':13', '# Commit the change
git add -A && git commit -m "Sign customers in with session cookies"'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '7026b7f6c50d9407', 'fe92d77379e51bf1', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 11, NULL, 'claude-code', 'tool', 'tool_result', '2026-09-15T09:17:38.296Z', 14, 1440156993, false, false, 'b1fee08f-5712-4242-9051-c1ccd17f9aca', 'Bash', NULL, 'toolu_01c1d3fc2a3af4d46b0a18e8', false, 13, '''3'':9 ''830e07b'':2 ''96'':12 ''chang'':11 ''cooki'':8 ''custom'':4 ''file'':10 ''in'':5 ''insert'':13 ''login'':1 ''session'':7 ''sign'':3 ''with'':6', '[login 830e07b] Sign customers in with session cookies
 3 files changed, 96 insertions(+)'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'ed1125f87106342d', '5b232c82a8ddd30a', '6513270e-269e-4d37-b2a7-4de452e6b438', '', 12, 4, 'claude-code', 'assistant', 'reply', '2026-09-15T09:17:42.700Z', 38, 3208899679, false, true, 'aa05e11a-b271-4945-b95e-8229451abd81', NULL, NULL, NULL, false, 14, '''14'':28 ''access'':20 ''and'':30 ''argon2id'':23 ''at'':21,34 ''authent'':1 ''can'':18 ''chang'':33 ''cooki'':8 ''dai'':29 ''decid'':6 ''each'':35 ''for'':24 ''http'':38 ''httponli'':9 ''id'':32 ''in'':3,37 ''is'':2 ''jwt'':14 ''last'':27 ''lax'':12 ''not'':13 ''onc'':22 ''onli'':39 ''password'':25 ''revok'':19 ''same'':40 ''samesit'':11 ''secur'':10 ''session'':7,26 ''sign'':36 ''site'':41 ''so'':15 ''support'':17 ''that'':16 ''the'':31 ''we'':5 ''what'':4', 'Authentication is in. What we decided:

- Session cookies (`HttpOnly`, `Secure`, `SameSite=Lax`), not JWTs, so that support can revoke access at once
- Argon2id for passwords
- Sessions last 14 days, and the id changes at each sign-in');
INSERT INTO tellback.passages_1 VALUES
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'fbb3f9fd8a5a6f90', 0, 54, 'notes-c4367ca771e12e68', 'tellback', 'system', 'episode', '2026-12-25T15:00:54.005Z', '[53,0,24,23,0,27,-59,-29,-22,-17,9,25,-19,9,30,24,3,-49,-44,-42,20,-27,-44,-40,-60,36,11,-25,-10,-33,-36,-39,-53,27,83,65,25,6,73,25,58,-10,-20,55,-51,-21,16,-62,70,55,27,15,27,27,51,6,-25,-17,2,11,59,-28,-20,-22,-5,15,-61,-29,-29,-41,-38,37,-27,27,-39,61,-2,-59,38,17,2,4,-43,-3,-79,37,17,63,39,6,36,-1,-51,-8,-31,-55,-38,-16,25,13,57,16,5,-48,-45,-15,-9,41,-46,-59,4,2,35,-3,-12,127,-20,-7,3,18,45,58,38,-49,-26,26,-9,0,-52,-26,-23,1,95,-65,-55,24,-19,25,-34,-21,-46,-63,-12,-27,65,63,29,-30,17,-46,-30,23,3,-1,29,-29,92,5,-3,16,-6,70,35,34,14,43,-5,-119,-14,-11,-31,-13,46,3,33,-54,38,4,-4,-1,32,-3,-9,-46,14,-54,3,-6,10,17,-17,-18,-37,-5,32,-36,7,50,44,6,27,-72,28,21,31,49,76,12,97,23,44,-12,-22,-29,33,72,1,21,-82,11,-28,40,3,0,24,-59,-27,-12,-16,14,-22,44,9,14,62,22,-10,-11,45,-18,71,0,14,27,-17,-27,-39,-7,78,63,-13,-22,-39,12,-39,-72,6,85,-15,-14,-30,25,61,9,43,29,-8,25,-35,31,0,-57,-29,-46,-62,-47,-34,-62,-17,63,43,-32,-30,26,6,-37,-4,31,-72,-37,21,-17,-22,-36,15,-13,-12,6,-72,2,37,-18,-46,-7,-40,-41,-35,-5,-20,0,47,50,36,78,-26,29,-12,54,-46,0,-16,-14,70,-4,5,-71,76,71,38,76,79,-50,-59,30,-32,1,-45,-14,54,-32,-10,-49,68,0,-33,34,-30,-13,34,41,19,32,-5,-35,-62,-3,13,5,-27,54,13,-27,-69,-41,21,29,-27,37,35,8,14,2,8,-41,24,0,20,-15,13,-49,-19,-10,-38,6]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '600559d32a177ac0', 0, 32, '659b6b6f-6141-41bc-b336-16481b73e3ed', 'tellback', 'user', 'prompt', '2026-12-25T15:00:53.952Z', '[-43,19,22,52,34,-63,19,-32,-5,-36,-39,-42,22,62,-92,-47,-25,39,-57,-32,-28,26,26,10,17,-10,12,29,-101,22,14,60,-23,-50,41,31,43,-65,14,-55,42,-53,22,39,-1,-10,-68,5,50,-45,-12,-24,-52,-99,-19,4,76,7,26,34,7,-36,-6,34,-22,-46,-48,45,-32,72,-29,49,22,-34,-68,19,-2,-14,0,16,-44,-99,-1,-27,-1,61,36,-30,7,11,-32,-66,-61,23,-68,21,3,-127,-56,83,-12,-28,21,-34,83,-23,-19,9,-26,-40,-68,40,-35,39,-4,-23,60,32,4,-8,-24,27,-43,30,45,-30,-43,0,-1,-30,63,-8,57,-22,2,12,71,-47,-64,-8,-6,-28,-80,-66,-50,13,-20,15,-41,-51,-59,-10,-25,-50,10,-12,15,-3,68,45,9,-3,13,5,33,-21,-1,28,-30,59,51,22,8,-29,71,88,25,-22,22,53,-47,31,-31,-40,55,-39,-10,-1,-8,25,-37,-26,-20,71,-40,57,73,38,-16,-37,-1,44,-13,-6,15,-74,-42,32,77,13,27,25,18,22,-33,-32,95,30,37,-42,122,-93,-53,0,53,41,-32,15,99,-101,-13,-11,-21,5,-19,10,-33,-11,13,4,65,51,14,19,-90,15,32,38,21,-28,50,1,-39,-4,-35,-70,-19,-3,75,5,0,-51,10,58,23,-44,-12,122,-11,44,52,4,-26,34,1,20,-56,27,26,-56,76,-53,-53,40,-37,20,-31,5,3,26,-9,81,25,-43,16,-85,-56,-48,11,-75,-60,28,-35,-55,41,16,-32,27,33,-12,4,-40,-33,81,-22,10,25,48,57,0,14,-38,23,46,10,-45,-48,75,10,-12,-30,47,30,52,-13,54,54,-47,-47,100,-82,26,-59,-9,31,-3,-17,62,63,74,79,-29,-49,8,-19,10,-5,-11,14,21,-71,36,-14,30,52,-26,-56,-7,-61,25,-8,21,109,48,85,17,18,-19,-30,116,-38,59,66,-10]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '7ef63061a349a3e8', 0, 7, '659b6b6f-6141-41bc-b336-16481b73e3ed', 'tellback', 'assistant', 'reply', '2026-12-25T15:00:53.971Z', '[-57,-42,0,-68,-1,6,78,-5,-22,-66,-50,0,18,17,33,54,20,21,-48,-8,11,15,0,-33,-30,14,-20,3,-60,9,20,-5,10,-4,64,13,53,-69,67,-17,31,-30,-51,56,-2,78,-21,-26,49,-31,2,43,-12,-21,15,-62,-4,46,-9,-57,6,-7,-66,116,-30,25,46,59,-20,79,-4,30,45,-19,-5,4,38,-55,43,93,-70,1,-65,-3,-2,-62,93,6,-38,-22,27,71,36,-16,-13,7,-27,-53,-48,77,24,-24,-1,37,-8,41,-64,82,-7,-53,12,61,-61,29,6,75,-12,33,27,-36,17,27,10,41,-34,-108,-3,0,27,11,26,-15,-16,-9,-11,-28,-12,-44,0,9,19,-38,-26,-18,-7,-38,-34,24,15,15,-5,-1,6,25,-20,-86,43,58,16,-9,28,44,-11,0,39,1,-52,-42,21,40,-89,-1,-24,-12,99,-74,-6,-34,-12,0,4,13,-91,-20,-22,-48,60,66,-11,31,-55,106,-114,36,-32,-17,5,20,28,7,9,41,-1,29,-28,-12,1,29,-31,-14,-63,62,127,-6,-6,4,0,-8,-18,-27,40,15,-47,0,-24,24,5,68,-59,-39,-55,67,46,0,-13,-59,-21,-9,42,-6,69,-12,4,-13,-83,54,-18,-23,0,7,126,69,5,2,30,-103,-16,17,17,11,25,-35,-17,-23,52,-14,-62,-23,18,-17,85,53,-7,57,9,-1,2,-2,7,12,13,6,-15,1,-51,74,-56,-7,100,-77,-61,-95,36,-62,31,-33,-19,-34,87,60,62,7,30,-4,57,15,2,4,52,40,32,-26,20,-20,-38,-9,34,-96,19,0,-16,-10,14,-15,2,-33,-56,-15,-10,-91,14,-13,-39,5,51,42,25,19,-37,-11,-44,54,77,-41,5,6,-27,19,-11,40,10,47,-70,2,-9,-109,-75,32,-39,14,-20,-4,16,4,-33,-67,63,-57,-42,44,-32,-2,26,71,78,10,19,12,48,16,35,-7,-56,-37]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'eb3f8740b37d1eb8', 0, 149, '8857f9a4-3908-4227-859d-b9165b0ee76f', 'claude-code', 'user', 'prompt', '2026-10-13T08:47:28.313Z', '[35,-24,-67,21,25,-8,38,-14,46,-27,-1,124,-20,-20,93,-51,-49,-6,-59,-38,-50,0,-42,27,-15,-18,10,-27,-66,-35,15,22,28,-44,54,47,-29,-51,-14,4,-8,-9,-10,86,0,52,-31,8,68,14,94,72,-8,72,-11,77,45,-68,-4,17,-14,-36,-1,17,-57,-10,27,-74,43,19,-21,-35,22,-94,32,28,41,-9,49,-46,-5,-30,11,41,23,26,28,-28,-35,-38,8,25,75,-26,-27,-18,-15,2,-50,9,-12,85,15,-11,-12,-55,-24,23,36,-53,7,5,83,30,4,52,-62,-46,0,-33,43,16,-28,-48,-25,-69,-13,0,-47,88,-59,-6,31,1,-35,-37,-18,-38,-21,-15,-9,60,1,20,43,65,32,-1,33,-44,-15,-11,12,34,-2,30,63,-31,-20,55,25,47,22,18,-17,7,-2,-70,-18,96,-76,18,10,-55,38,-24,98,40,-32,53,20,22,-76,-66,10,-37,-21,-9,-9,-22,10,13,39,73,35,18,-47,18,2,49,47,-32,-12,-25,68,28,9,-20,66,-74,27,67,11,-29,84,15,-39,7,-7,-35,-40,19,-11,0,-25,-40,-58,-1,20,-23,8,54,-29,-5,29,30,1,51,-38,-21,21,-55,-35,-36,23,-3,33,12,-13,59,-46,0,-112,-52,15,-41,-65,-19,34,-11,-12,84,-33,36,77,20,-17,32,49,33,10,61,-38,58,0,2,-26,-50,-27,54,42,3,13,4,-34,2,-16,-15,13,-14,58,-9,74,53,44,9,-57,3,-17,25,-65,-41,-44,18,-30,-13,-17,48,91,-61,3,-74,-9,-38,-13,-47,-29,18,-76,0,0,84,46,-5,87,-45,31,29,-48,0,33,-22,-65,-84,10,35,4,-26,-31,-43,-43,10,-94,3,1,-1,101,68,-4,-27,33,-4,18,-14,-14,-45,-63,3,13,-14,-52,35,48,44,-46,-12,-127,-24,80,-98,-80,-45,3,34,44,-68,37,-4,41,-19,-28,-23,-59,29]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '18a6c752064d7df7', 0, 541, '8857f9a4-3908-4227-859d-b9165b0ee76f', 'claude-code', 'assistant', 'reply', '2026-10-13T08:49:21.833Z', '[-67,3,-27,13,-38,-49,-2,-36,-8,17,-35,127,-25,-45,55,-3,40,65,-37,-25,-38,-36,-62,-3,-39,-45,-23,-24,-28,-31,-19,-7,7,-16,57,56,-3,-42,1,18,38,27,-15,4,-42,-35,-2,14,25,-55,57,40,43,49,-50,26,35,-82,-14,16,30,-16,-7,8,-13,7,52,-72,35,29,-11,-17,1,-81,7,45,31,-30,-36,-45,0,-18,26,-13,-59,-38,13,-45,33,2,33,81,107,-21,-41,-10,8,-18,-15,19,-6,30,9,8,-52,-73,-67,10,25,1,15,26,33,18,-11,32,-35,-53,14,-25,79,22,1,-76,68,-75,6,0,2,26,-10,-31,28,44,-35,13,19,-22,-31,42,25,-38,0,47,77,49,63,-41,46,-58,-22,-7,44,-6,-3,-37,0,-10,17,34,-3,70,-15,58,-39,52,-22,-39,-43,74,-51,21,-16,-56,3,-49,18,37,5,50,46,61,-9,2,32,-15,27,4,27,-59,4,-28,42,24,51,15,-39,24,-18,43,61,-69,8,-64,8,27,-1,-8,47,-71,-18,61,-2,-20,35,13,-2,1,-25,-24,-24,-8,31,0,-61,-69,-51,33,26,-1,40,48,-42,14,-32,9,10,44,-28,33,26,-68,-40,9,-53,-7,-6,-2,35,1,-20,10,-79,-36,41,-10,-35,-1,12,34,-54,57,-49,24,59,-6,-29,-13,37,18,-45,24,-57,85,-11,27,-29,-6,17,-32,-1,37,-71,18,-9,21,-26,61,27,-51,50,-47,54,-28,34,11,-26,10,13,8,39,-80,-39,14,-55,-10,20,29,32,-37,-21,-27,40,3,3,-32,-41,-17,-24,0,20,62,55,71,23,-22,28,68,-67,34,59,-36,31,-21,-16,-7,54,-47,-52,-17,-71,22,-21,-2,-2,-26,65,-23,12,-47,-1,19,30,19,28,-64,-88,41,-40,7,-23,17,24,14,-1,-6,-112,-24,86,-30,-67,-21,-5,66,48,-40,61,32,26,5,-1,-86,-58,3]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '0e565489690dc4b7', 0, 110, '8857f9a4-3908-4227-859d-b9165b0ee76f', 'claude-code', 'user', 'prompt', '2026-10-13T08:52:01.007Z', '[18,16,32,-95,37,8,-9,-63,-62,-20,26,49,27,-1,18,-6,-66,-23,-41,51,-42,-9,10,39,36,-20,31,-20,-57,35,52,83,-66,20,79,14,53,-25,-25,-44,59,5,-9,53,-16,19,-3,-41,-33,15,62,-50,-15,-55,-85,62,36,-103,-22,-21,34,42,8,11,-23,-8,10,-2,48,17,-32,-4,-8,21,42,-91,-87,-14,41,-32,25,24,-45,-34,-54,-41,-39,-38,18,51,-20,13,113,2,-52,8,-39,44,31,36,-47,7,22,-6,-55,-37,39,-4,4,1,25,9,-6,27,1,23,-29,-5,41,12,-26,31,-59,2,-41,-12,-72,0,2,122,-12,1,-15,-11,-46,-13,-24,-12,-33,-70,76,8,32,-34,-2,17,54,6,107,24,-13,40,-8,31,-80,-57,40,2,-34,13,30,3,0,36,54,-44,-27,-43,-60,10,-54,30,99,61,66,-32,85,11,-36,-24,34,20,-35,-95,-43,33,25,-9,12,-13,26,-12,23,-62,24,-1,-64,-75,9,-22,-15,18,-29,0,-29,27,59,-5,77,35,-93,-43,62,-21,67,-40,-55,35,29,78,26,52,20,0,-2,-51,49,1,21,14,37,30,51,-3,-16,-20,44,-11,-95,-31,57,-18,-23,7,12,120,-71,29,11,29,-4,-6,-19,-16,16,23,-52,-54,-34,47,10,34,-62,66,-13,-30,6,-3,-42,58,66,-37,-27,20,12,8,60,-81,-8,-11,12,-13,3,-41,25,43,17,38,40,-57,5,26,-9,-11,-12,-70,-30,28,32,-67,78,-3,-24,16,23,-2,-10,-33,87,-56,-15,-66,-2,29,-41,-36,39,-10,-30,0,10,-8,51,21,6,25,-1,44,40,55,-1,7,2,-7,-37,16,-10,8,-66,-3,-127,47,-55,-45,-22,20,-3,27,25,-22,-89,-33,-48,38,-14,-21,-16,10,-46,2,-66,51,37,35,-36,-39,-48,-9,-20,-26,3,-53,62,64,67,2,-4,47,32,42,-11,-20,-24,28]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'e7bc3975bebf74ed', 0, 426, '8857f9a4-3908-4227-859d-b9165b0ee76f', 'claude-code', 'assistant', 'plan', '2026-10-13T08:52:18.011Z', '[16,-16,-56,-37,-1,-67,66,-6,-19,16,-10,48,26,-18,27,-12,18,35,-41,-54,13,-6,24,29,-74,-67,0,-13,-60,-18,4,15,-53,-37,53,55,-16,-41,13,-24,31,-15,-9,58,4,-18,-12,49,69,-30,29,44,-35,28,-97,-14,-15,-30,23,-20,33,-38,53,-34,-85,32,17,-51,17,55,9,6,-64,-84,-8,-9,32,-16,-4,-54,-19,-18,4,33,-15,-3,35,12,52,0,-8,46,42,1,-63,-6,19,46,8,53,5,-15,29,5,-38,13,-31,11,18,-10,-12,25,10,-1,2,63,-34,-17,-64,-24,80,0,20,-54,34,-20,9,0,-31,29,-31,47,33,39,15,-7,-21,15,-4,34,-10,21,6,33,55,-2,69,-21,16,-63,-19,-1,38,47,0,7,7,-7,59,-8,29,24,-34,2,-19,16,43,-7,-33,57,-81,9,-54,1,-9,11,105,33,-27,17,51,13,-65,-35,16,-32,-7,-2,0,-13,-10,-3,6,44,40,10,-1,-28,-17,24,81,-68,-32,-58,19,83,-13,45,59,-13,-81,69,-28,-28,-13,12,-40,34,27,-32,19,1,-12,0,-25,-53,-17,17,42,-41,32,60,-31,-29,15,-7,-3,54,-61,39,32,17,-21,14,-26,28,-6,25,-33,3,-35,7,-44,-83,35,0,-40,-52,21,4,-28,101,-37,-12,82,-21,-36,-28,3,12,-27,9,-66,60,14,21,-12,-47,-11,28,-7,10,0,19,17,-56,-5,71,-12,-8,-14,23,46,34,7,31,-5,21,-18,-54,-6,-64,7,46,-22,-6,-26,-18,52,5,-52,-6,39,-22,-21,-40,-40,-6,-19,0,9,34,59,43,38,30,33,58,-64,-16,31,-1,-9,5,-45,24,-34,11,-19,-43,-62,25,22,14,-12,6,91,-16,34,-9,-14,-38,-16,18,27,-43,-79,48,-24,-6,-88,30,45,10,8,3,-127,10,54,-21,-16,-52,-35,23,-25,-14,61,33,53,17,11,-42,-57,0]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '2ced3575f2d9834e', 0, 245, '8857f9a4-3908-4227-859d-b9165b0ee76f', 'claude-code', 'assistant', 'reply', '2026-10-13T08:53:41.876Z', '[8,-19,-30,-30,30,-76,-22,-23,0,13,-10,74,-13,-16,33,-10,45,27,-68,-12,-21,27,-11,30,-14,-47,-93,-28,-48,-49,-41,42,-10,-49,97,127,-7,-84,-9,-35,33,3,-57,59,-9,7,-35,1,76,6,-15,67,16,-46,-72,-5,12,1,24,-25,-25,-6,28,-8,-86,7,10,-76,15,31,-14,31,-27,-107,19,-59,61,-9,-48,-37,-26,-34,50,-8,-74,-28,-2,9,10,9,11,29,13,21,-62,-32,-61,47,13,44,14,-19,95,48,-62,-42,-57,-6,-25,-8,29,36,-20,6,8,33,-88,-57,-80,0,116,-29,23,-33,-6,-21,2,0,-25,-53,30,37,65,42,1,-13,-13,-38,-86,63,-28,15,0,-33,37,73,81,-30,52,-41,-54,-5,44,38,4,-1,9,-17,2,57,87,61,-12,-2,2,6,12,14,-23,56,-51,17,-60,-59,-9,-27,25,68,-41,26,66,35,-28,-38,-10,2,-19,-11,30,40,24,-33,57,66,0,88,2,37,-70,54,39,-30,64,-101,64,52,-12,44,26,0,-63,41,-11,-54,-1,71,2,22,9,-58,-8,-39,1,0,-3,-54,-72,69,54,-60,43,101,-42,-42,23,14,18,52,-110,75,24,23,-24,-19,-47,38,40,3,-29,-55,-2,-29,-49,-59,42,14,-73,61,5,23,-68,61,-23,-33,83,-56,18,-13,28,9,-68,-31,-34,-34,-9,35,5,-51,25,-49,10,15,-94,12,23,-12,-9,49,4,-29,-5,76,39,42,19,51,11,75,-53,-40,-36,-21,22,65,9,6,-2,16,32,-5,0,13,43,-17,6,-48,-74,76,-14,0,57,49,22,-6,48,27,73,56,-76,5,-21,9,1,-48,-32,11,-26,23,33,-82,-53,1,4,34,19,34,76,-57,37,-65,37,-33,-56,26,66,-85,-80,87,-11,-14,-108,13,26,-37,15,37,-108,29,23,-11,21,10,-50,35,60,3,44,35,5,-40,-3,-7,-29,13]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'f0bdf27d0bbc0c34', 0, 305, '8857f9a4-3908-4227-859d-b9165b0ee76f', 'claude-code', 'assistant', 'reply', '2026-10-13T08:48:07.664Z', '[-36,-56,-97,-3,9,-42,41,-15,26,-21,-25,103,12,-20,74,-22,65,4,-13,-117,10,-15,0,2,-70,-123,-18,-13,-37,-35,9,6,72,22,-20,88,45,-127,-26,6,39,-15,-82,41,15,4,-52,28,25,-9,27,20,-11,39,-38,27,-33,-38,47,-69,-11,-53,-37,1,-32,-8,-23,-13,19,-13,-11,-68,-58,-48,-13,-36,20,-46,-81,-106,-17,18,38,26,-3,-4,17,-49,20,-4,34,33,18,-1,-21,-18,-8,43,21,17,24,25,94,3,-46,-52,-93,1,-10,-15,-35,33,51,-32,23,61,-55,9,-16,0,64,31,19,-59,-9,-31,-31,0,9,31,-8,-14,32,43,-1,15,-15,4,-21,74,-21,65,56,39,20,65,31,5,7,-4,-37,68,55,27,46,5,37,19,15,47,2,58,-39,40,-40,-26,6,-56,-29,34,-32,3,-80,-43,-66,-4,64,106,18,32,75,61,-32,-58,8,10,-4,7,3,11,35,30,25,61,-5,13,68,41,-42,91,17,-21,-20,-61,23,57,12,15,-4,0,-41,70,-39,-1,32,17,-34,-45,-2,-11,6,20,41,0,49,-117,-78,90,-4,-39,21,-30,18,9,-22,20,65,29,13,4,25,-34,-80,-10,-32,-20,36,35,9,0,-35,-55,-79,-64,5,32,-54,-22,-29,-20,-46,124,28,10,76,19,40,-20,8,-4,-27,-33,-45,-15,-12,54,-6,-27,-12,-38,-28,17,-50,14,-5,34,-31,66,-36,-81,23,-40,80,-15,85,11,21,59,-84,-34,9,-54,-40,50,-12,-20,28,80,8,-8,-32,9,37,-49,5,-34,-64,6,-26,0,6,21,40,16,55,-13,10,62,-35,20,40,-34,-62,-87,16,65,57,28,-41,-7,-41,28,-61,-6,-19,4,81,2,37,-55,53,-2,0,-12,32,-32,-20,37,-38,-30,-28,-68,20,-2,-52,42,-110,-5,30,-12,-65,-18,5,49,-4,6,37,-32,51,-7,10,-17,-19,47]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'c1a41576ad499ec2', 0, 138, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', 'claude-code', 'user', 'prompt', '2026-09-24T14:03:41.921Z', '[-6,3,16,17,-14,-54,-51,-49,30,2,59,-3,5,12,-20,-57,-29,-49,-53,39,-25,-18,-37,0,70,39,-42,33,-9,-73,-5,44,-11,39,6,-44,2,-4,26,-40,34,-23,13,-11,-22,11,21,35,78,27,-22,-13,-53,-31,-1,40,25,28,7,-16,-56,22,-27,32,-12,8,-11,29,-49,6,73,8,10,5,-27,-15,30,-9,-14,-23,-19,-89,-53,34,16,-22,24,-13,-28,-46,53,43,37,-6,-30,13,2,38,7,22,26,50,-14,65,25,-52,18,6,-4,21,13,11,4,29,-23,58,6,28,4,-44,1,11,-22,-69,-17,10,57,0,-29,-42,4,-97,63,-21,-50,29,4,14,-65,-22,51,-27,-94,-20,5,49,6,48,-6,-21,52,31,-25,-13,39,11,62,4,18,8,50,54,-22,2,68,-19,-3,-38,-35,9,5,-39,-39,2,-38,-45,1,58,-48,15,-6,40,11,-29,69,-33,-5,52,10,-8,2,-38,-2,-16,-42,11,-19,30,47,13,127,-35,35,-22,-29,-6,49,-30,-61,-39,52,6,-47,32,-14,37,-54,38,-25,66,-6,-24,89,0,-40,76,-60,43,21,-5,-7,-7,25,47,2,11,-37,-3,71,15,88,25,61,-11,52,35,19,0,29,12,16,-34,-45,18,7,18,-13,14,-17,25,-50,45,28,-2,-27,14,40,1,-18,-29,-4,-37,23,8,-65,19,-9,35,-43,2,31,40,23,22,33,16,-2,-3,36,51,37,-1,75,46,-34,-36,-31,-12,-40,20,-99,6,-54,-27,46,-17,23,18,-97,-19,47,8,-15,25,-4,-19,-35,8,-58,0,-51,-58,-5,49,13,-47,9,73,-30,-42,-36,11,-20,-5,38,-29,-67,-53,-64,-39,-23,26,-33,-17,-50,58,-13,45,90,-60,-30,14,0,-64,-12,-39,-18,-14,-1,-26,-49,-36,-13,26,90,23,-32,-3,38,-10,10,-5,13,21,-10,-39,-28,-10,51,50,4,-30,0,12]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'b2708dfb7ffc7a5a', 0, 253, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', 'claude-code', 'assistant', 'reply', '2026-09-24T14:04:03.056Z', '[-27,43,-15,1,-17,-46,-30,13,62,13,10,-35,-63,-2,-20,-8,13,-78,-30,-4,2,-57,-11,21,21,3,-74,-14,12,-82,72,1,-27,-43,52,14,30,-12,59,-34,100,-54,-36,-7,17,-21,3,20,-2,12,3,24,-4,-32,52,2,71,32,-15,-46,-49,-4,-38,25,-33,14,1,-9,-23,19,78,42,7,33,78,-49,37,27,-15,-69,10,-39,8,29,33,-40,20,-2,8,0,2,63,10,19,8,14,22,-16,-20,16,54,63,-62,47,22,-45,4,0,-48,2,54,-58,29,-9,-34,93,-2,51,12,-15,-26,44,-2,-5,20,2,127,0,-37,-34,-67,-55,41,-4,-6,60,-10,-30,-44,-61,1,-1,-77,8,-14,71,-55,48,-12,-59,-9,24,-27,63,-6,24,22,13,36,1,62,17,-31,-10,15,-43,-37,-2,-27,44,21,2,-119,-10,11,-61,47,42,-10,44,63,0,-3,1,23,11,17,-22,39,9,-48,-3,21,-17,4,14,14,-7,8,6,17,-61,48,8,-11,-4,17,-46,-41,-32,25,-68,9,82,7,-25,-44,37,-15,27,15,-31,65,0,-1,1,-36,39,36,0,-48,18,-30,32,-4,22,-66,-1,8,-8,63,27,55,17,23,25,7,49,-54,41,-7,-20,0,-20,-41,29,-30,29,16,35,15,47,4,-2,14,12,-27,-31,8,-32,-27,37,26,107,-94,10,7,74,-1,20,0,-24,-26,24,-35,-12,0,-24,94,50,42,-7,89,23,-11,11,-61,-69,1,33,-26,-21,-25,-32,-4,24,-28,-21,-40,14,60,-51,20,40,-6,45,30,20,-61,0,8,36,-37,3,21,-44,-70,-6,-50,-57,7,-53,40,-20,42,-86,6,-72,-101,-83,13,-13,-6,-59,-81,16,10,10,26,-65,-65,8,-57,28,-18,-19,28,-46,50,35,76,-23,-13,10,5,30,-53,4,38,51,-33,-23,-61,32,42,-69,35,-52,81,68,21,-73,26,-3]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'cd509455ae1c6598', 0, 54, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', 'claude-code', 'user', 'prompt', '2026-09-24T14:07:26.912Z', '[-81,16,38,7,-34,11,-19,-104,68,41,23,52,-9,-37,-77,-79,42,37,1,-2,-44,11,-45,-17,64,-36,-5,49,-2,-32,-27,-1,23,64,13,-87,20,-34,-19,-3,-16,-26,-4,-17,-45,33,16,56,-40,36,6,-65,-10,24,-28,22,67,-49,-60,30,-54,-24,-58,44,43,48,13,-8,-7,-8,55,-28,49,16,-35,36,46,-46,-72,-22,-78,-60,17,14,28,4,30,52,72,-29,-18,23,-3,-76,8,50,42,-19,-26,19,9,2,-5,-46,74,17,-18,-15,31,-12,-21,-7,104,-22,-11,51,-29,48,6,-116,38,50,-31,-51,-29,3,36,0,0,-5,77,-51,22,-3,41,34,3,-7,-24,0,38,-16,-91,30,31,13,41,49,18,-107,29,7,6,-13,-21,32,47,-14,-34,-23,-21,59,-25,-8,32,32,34,-66,40,-2,-32,5,-71,-26,-44,0,48,52,15,25,-14,-18,-9,-42,59,-21,35,-44,-1,-47,1,59,-58,1,-32,-51,12,-29,6,-8,48,3,1,42,-1,17,67,32,21,-12,76,61,47,65,29,11,38,-14,-28,-21,4,0,104,0,-24,-13,-31,5,4,-6,-78,-40,-2,40,25,29,6,8,59,6,-1,-60,34,58,9,-15,23,24,16,32,62,5,-87,52,41,-49,-52,1,47,-24,-7,41,-9,79,33,-31,-18,-1,-21,-127,38,-23,-22,30,-54,15,-13,2,-55,76,12,53,75,-18,-12,8,16,-38,15,11,45,-1,67,19,34,-24,-28,5,51,39,38,-22,-54,-28,25,-32,60,14,-15,5,-24,-21,30,-15,-29,-28,-1,-29,-33,0,0,-38,50,44,39,-85,9,-6,-38,-15,-3,13,7,-20,-22,-12,0,-89,-100,-9,-28,80,7,7,-59,-25,25,25,31,14,-5,53,-11,-32,36,-25,-43,-9,-22,-41,-19,33,-40,60,62,-4,-59,-108,-15,-68,-48,-16,51,14,-64,-27,57,52,10,18,20,-104,69,-33]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '48507922fdd75461', 0, 150, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', 'claude-code', 'assistant', 'reply', '2026-09-24T14:07:31.157Z', '[-50,-4,-16,63,-41,31,28,-55,82,11,6,32,31,-13,-62,-9,5,-33,-40,-30,1,-33,-41,17,5,-53,-51,68,9,-34,24,-34,21,26,34,-59,-9,-48,-14,-37,77,-75,-32,40,-24,-7,-40,74,-34,55,13,-33,15,61,24,50,23,-20,-95,0,-17,2,-40,16,48,-1,-50,-8,-49,-60,59,10,-41,60,41,-12,-17,-36,-15,-1,-72,-35,-4,-14,12,-53,40,0,61,2,-31,-20,127,14,-51,23,30,77,22,35,-40,82,-39,33,54,-53,-47,-104,-64,-33,17,59,87,40,-73,115,-83,87,-4,-38,-38,52,12,-29,-36,-45,43,0,-10,-72,6,-37,40,14,-75,7,-24,44,-78,-14,57,4,13,34,4,68,43,36,13,-25,-5,34,15,34,-42,-1,84,4,-20,-13,10,18,-19,26,9,-45,-9,24,-68,4,-18,-22,-112,23,-26,-32,17,56,16,-12,54,-1,38,-52,59,-57,25,13,14,-26,2,59,-5,44,-16,-92,60,-48,55,14,34,-38,-13,9,34,-4,65,49,-24,-22,19,8,-21,73,-47,-15,-39,19,16,0,-30,-31,94,0,-53,-6,-74,-11,43,-34,-28,-76,5,51,-8,-7,-28,27,76,-59,37,-9,-22,78,31,75,-42,18,17,23,-34,-16,-68,0,-28,-48,-44,-12,-9,-53,-42,28,20,51,20,36,-28,55,-23,5,-30,-28,99,17,-61,-2,-3,59,8,13,4,-15,49,52,28,18,9,71,25,-40,48,-11,15,2,11,24,-2,-32,52,67,-51,32,-33,-31,-49,11,46,62,-13,-4,61,-53,11,73,18,0,13,1,-74,0,-12,5,-4,1,29,-88,-27,-3,-11,21,18,4,-39,-25,35,-21,25,-30,-108,2,29,30,-27,-31,-17,0,4,69,50,-49,7,22,12,22,34,-19,7,-18,-25,-20,33,-21,0,56,48,39,-79,-58,0,12,-12,-59,71,16,21,-25,15,12,89,19,54,-65,6,-49]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '902da526e6088e79', 0, 150, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', 'claude-code', 'assistant', 'reply', '2026-09-24T14:09:07.556Z', '[-59,33,57,-13,-38,-25,-46,-21,72,2,29,1,-22,-63,-46,-24,4,-53,-28,-2,1,-21,-30,9,40,16,-31,12,13,-27,34,-27,-21,-52,52,31,-1,5,30,14,37,-15,-26,-17,21,-12,10,-1,23,53,-38,-2,-5,31,17,34,48,-4,-10,-33,-53,-26,-45,8,-31,70,-56,-23,-36,-45,127,53,27,7,25,21,-15,-29,-44,-24,16,-88,-34,-4,46,-38,16,-16,31,-5,-17,11,21,-15,-20,30,-14,9,42,11,29,17,-4,32,27,-36,5,2,-8,-29,11,-52,51,-3,-6,35,17,-17,-11,-65,5,84,-9,-49,-1,-26,77,0,-65,26,-32,-73,81,15,39,28,2,-19,-26,2,9,-15,-106,-2,27,76,-41,24,-29,0,-17,52,-37,36,-2,43,26,-12,59,37,16,1,-66,35,-4,-26,1,-21,-58,31,-28,-23,-100,-42,17,-5,31,55,2,50,25,9,-24,-17,28,-16,22,-11,73,-13,17,-4,-63,-34,8,3,4,21,11,30,36,-33,18,14,-51,-38,-18,2,0,-64,65,20,15,91,-5,-7,-4,3,38,17,15,41,58,0,-20,57,-62,-9,16,58,-11,7,-19,24,11,20,-42,20,-1,-6,81,28,39,-4,41,51,-19,58,-58,37,-16,-26,13,-30,-9,-2,-35,17,57,-6,-39,2,-4,2,54,17,10,27,-25,-31,20,-59,34,35,-51,-9,-7,88,-27,40,23,-4,-15,1,-51,-36,10,-29,26,50,42,-23,122,0,-22,-7,-3,-30,-3,77,-47,-64,-28,26,28,-4,15,18,-63,2,1,-21,-24,30,-36,1,47,34,3,0,9,46,29,15,-1,-96,-15,7,-36,-29,-11,-48,35,-8,13,-11,-2,-64,-32,-21,-20,23,-15,-11,-28,-11,-19,69,14,-21,-32,3,-21,-39,-47,-46,43,-14,30,-35,45,-53,-7,3,12,17,-52,-60,8,8,-61,-22,0,1,58,-81,-2,-12,51,28,56,-56,-11,-13]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'c2d618e65e596152', 0, 138, '6513270e-269e-4d37-b2a7-4de452e6b438', 'claude-code', 'user', 'prompt', '2026-09-15T09:12:50.186Z', '[-92,-12,28,-18,45,-2,21,-6,-3,-16,17,91,-13,-26,26,9,37,36,30,-24,-89,-66,-9,-2,56,-12,2,0,33,22,15,3,-27,-22,-90,-11,18,-39,-45,-27,-79,3,-60,21,-26,-49,10,-69,5,11,47,-51,20,-28,-65,-23,-6,-14,21,39,-39,-35,33,32,34,-27,-8,8,75,-41,-70,34,-9,-14,-6,-30,-35,-3,55,16,8,-27,66,-11,23,46,-40,16,-41,0,55,35,18,29,-21,-25,-47,11,-11,21,-58,20,36,29,46,-32,28,4,79,32,-19,30,-15,58,2,23,24,-14,65,21,60,20,-5,-32,4,-6,-54,0,15,100,23,27,-16,-45,9,-54,-20,-58,32,8,-10,13,68,-4,-45,-18,84,-2,22,-110,64,17,27,24,29,64,-16,20,-30,-77,-46,36,22,56,63,-70,7,-71,-38,-20,-19,36,2,-33,37,-23,61,54,-112,-2,-56,-60,16,20,-3,-11,-51,-78,-76,-20,24,-26,-35,42,5,-24,5,-87,-14,31,44,2,-46,-6,47,44,54,-10,94,-74,-16,104,61,6,62,16,-3,18,84,20,9,58,-59,0,-8,-76,-20,23,-24,9,-9,-15,-11,-14,-42,44,-33,-24,-10,17,-44,-15,50,-78,27,32,-6,22,-11,-29,-46,8,-36,-18,111,-4,29,-127,-15,-58,4,102,-22,2,9,-27,-22,-49,-23,34,64,-8,-14,40,5,-17,27,-63,-53,34,-2,41,29,-9,47,-11,29,50,-49,-26,-7,117,-12,34,-21,-30,10,37,43,-33,37,-37,-13,-33,-36,18,-22,-44,79,-110,-7,19,-19,-53,-13,43,-29,-11,-10,0,26,44,35,-36,-50,-4,-28,27,19,29,32,39,-1,-39,-10,53,27,-30,-31,-15,3,51,22,-9,39,45,47,76,1,-24,-91,64,25,-21,-61,42,-18,-56,-16,-35,-17,-66,31,17,-29,52,22,-16,54,-19,-20,-26,-34,39,33,49,-1,40,101,-45,-22,8,-20,-32]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '6391966c21f31668', 0, 493, '6513270e-269e-4d37-b2a7-4de452e6b438', 'claude-code', 'assistant', 'reply', '2026-09-15T09:13:09.882Z', '[-80,38,-16,-8,10,-7,-1,-10,-22,-44,5,23,33,-37,59,-1,8,36,-13,-14,-23,-26,-21,43,26,-18,13,-63,35,21,38,-8,-80,-30,-13,-55,2,-15,-21,-68,-44,42,-57,3,-39,-22,5,-1,-14,3,44,-14,26,24,-102,-58,-39,-10,-20,72,-32,-5,113,-9,1,27,-26,14,37,6,-48,40,-16,-36,5,-51,-32,-8,26,7,-14,-15,22,-9,-29,-28,-55,43,42,10,-34,81,50,-29,27,-17,-29,46,-27,33,19,41,51,71,68,-31,22,-10,80,45,15,39,-15,55,-73,18,84,7,15,4,-6,-36,-9,-66,13,16,1,0,-1,77,-3,-4,-9,-36,-12,-16,12,-16,6,49,28,37,65,-16,17,-40,109,-60,46,-21,14,-14,-27,-10,-29,39,-98,-13,10,-42,-26,32,29,-6,19,-43,-12,-69,-74,-3,-12,0,-36,-1,-54,-12,18,25,-98,47,-38,-63,-18,-32,-57,3,-18,-46,-25,-83,-31,-17,-86,48,-20,-35,-40,-85,-1,72,70,-19,-21,11,58,50,-5,41,73,-38,-61,90,78,-37,12,-48,-53,9,34,21,20,-18,-17,0,-3,-54,22,19,-38,30,-17,55,14,9,-99,12,58,12,-88,69,8,0,21,9,14,82,-18,45,-45,7,-82,0,-64,-13,47,-21,75,-75,-97,-46,-24,126,-47,1,-25,-13,-5,27,-41,32,-28,-12,-52,72,-37,45,-34,2,-24,-20,20,20,-68,-4,14,-34,5,66,52,-17,56,73,64,-1,41,-11,32,-15,93,56,68,-100,5,-22,-12,-19,-43,-65,57,-33,-56,13,26,40,4,56,1,-12,11,0,45,1,13,-11,-74,-10,-12,43,-24,26,-1,2,-30,-50,-63,55,15,35,-52,50,-74,18,-20,58,56,-1,35,27,27,14,-75,34,-10,16,-87,14,-7,-6,-49,29,-20,13,-26,-13,28,72,-70,2,37,-32,-27,1,21,23,11,0,18,53,127,-1,43,-49,-4,-22]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '6a1dc6ebbe86dbe1', 0, 119, '6513270e-269e-4d37-b2a7-4de452e6b438', 'claude-code', 'user', 'prompt', '2026-09-15T09:16:41.576Z', '[-108,41,-26,-88,-4,81,71,-23,65,28,-23,93,43,-8,56,-11,16,44,-35,-3,-3,-76,10,4,13,-3,39,47,-56,-3,-35,12,-82,-42,-44,-63,-26,51,28,-120,-83,11,-27,22,-59,25,3,112,-7,-13,41,-6,48,82,-57,44,48,3,-22,41,-16,31,3,30,2,65,-12,-46,89,23,-43,-22,-23,-22,-3,58,-54,-68,14,-19,-55,17,39,-1,-11,39,-64,10,-12,-37,-52,53,85,-70,-15,-12,-11,109,-49,16,19,47,40,-24,78,4,53,-48,17,45,49,30,35,39,-9,34,25,47,0,35,3,46,39,4,-12,6,-30,0,-10,59,-38,-45,-37,45,-42,-17,20,56,-43,-27,102,-68,13,-28,6,54,27,-2,-7,-55,119,15,-27,-93,-5,-82,37,0,-63,26,28,44,-8,-9,43,-66,70,-93,-41,35,49,-20,-48,-40,-39,15,-9,50,-16,9,-62,-12,-48,-22,13,-4,36,22,22,-1,-45,-19,-84,-69,47,-26,-106,28,-5,23,1,-49,-119,30,82,127,44,72,20,-70,0,51,-80,29,28,-44,-46,-34,-8,-29,4,29,29,0,-15,-97,43,23,114,-1,-40,-40,-88,-83,-19,36,-36,69,14,-14,45,21,-69,20,8,59,-28,41,11,-27,-6,-19,8,49,28,-34,-67,11,-32,-74,48,26,-84,12,27,-7,-39,-15,-12,31,8,37,-62,96,12,-52,67,-20,-15,-11,81,-69,-32,-95,-35,1,9,21,19,-9,-16,10,33,47,43,-38,47,28,51,-21,3,-55,-38,-51,13,-57,-9,-13,78,-22,7,-10,63,-73,0,-29,-84,-25,21,0,2,8,61,83,34,46,-16,-10,-13,54,15,-14,28,-42,-29,4,20,-22,-53,-16,-113,36,16,4,-36,-21,25,31,16,24,-66,-7,-17,1,-12,42,-78,10,-52,-24,-48,-1,48,43,1,-24,-37,56,16,-12,-18,33,51,105,73,54,54,-53,63,-15,33,-76,-14,-42]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '63f4929693d3455f', 0, 174, '6513270e-269e-4d37-b2a7-4de452e6b438', 'claude-code', 'assistant', 'reply', '2026-09-15T09:16:53.144Z', '[-22,-8,-127,-15,-21,-35,71,6,34,-8,-47,25,3,-16,2,8,4,0,-5,-49,32,-19,7,-10,-34,-31,61,6,-29,-40,39,28,-23,-8,12,51,-18,18,-2,-45,-18,41,-41,76,26,32,5,63,30,2,10,22,-11,49,-65,31,-66,10,28,-8,30,-24,9,18,-79,29,42,-57,38,-24,-35,12,-55,-15,7,30,10,-58,-2,-77,-7,29,55,40,45,65,14,0,-9,0,39,1,10,-21,-11,-25,34,46,-76,32,-23,34,-3,-17,-12,19,53,23,11,15,-7,50,2,1,31,56,-48,-28,-31,58,26,-3,-21,-7,-46,-17,-2,0,-7,40,-8,37,-39,24,13,-30,-31,25,-60,-20,-29,-8,60,13,-25,32,27,-11,-13,10,-5,-42,24,-1,43,8,48,9,20,-10,-22,35,-6,-53,15,7,28,-12,-18,33,22,-1,-35,-87,-32,33,49,62,-33,27,27,-10,-20,-80,10,23,5,25,40,19,-24,12,-42,18,-7,-19,-34,29,-15,14,61,-31,-16,-32,16,27,-5,31,-10,-26,-54,55,-27,-6,19,-43,-20,11,14,-12,12,-28,10,0,-22,-57,8,8,8,-4,16,20,-64,-64,7,36,26,31,45,7,14,4,14,-6,-33,6,8,-23,0,25,-2,27,-5,-16,11,26,-59,16,-64,-32,34,25,-51,-59,42,-19,-33,-4,29,-1,-35,0,-20,8,17,-26,28,-18,53,-5,-21,-13,20,-37,22,-18,14,14,27,38,-14,50,-32,85,30,-4,12,42,0,-7,16,-37,-4,-6,28,-5,-27,16,7,-19,5,10,-2,13,-29,14,-10,11,37,0,-23,6,41,17,28,12,-29,-13,-10,-50,-3,-5,37,-23,11,26,-4,-22,4,-63,-33,12,6,-15,7,1,64,10,17,-26,-21,-18,25,-23,24,11,-84,39,-2,-42,-37,13,34,12,23,-20,-30,3,24,-18,-16,-26,11,33,-46,1,4,-27,60,-11,18,20,-60,19]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'ed1125f87106342d', 0, 234, '6513270e-269e-4d37-b2a7-4de452e6b438', 'claude-code', 'assistant', 'reply', '2026-09-15T09:17:42.700Z', '[-71,26,-31,13,5,-32,37,-59,31,-52,-23,50,28,-26,-7,20,-36,22,-10,-35,-18,-11,-15,0,13,-35,81,32,-6,-28,76,25,-71,-45,-52,-41,15,-9,61,-74,-34,7,-58,29,-12,6,-43,17,-12,39,35,-19,31,15,-123,16,-51,32,67,28,38,-5,78,27,-51,-34,27,-53,42,-12,17,56,-58,-52,37,11,-46,-21,58,-27,18,3,39,25,50,26,-57,59,-40,38,29,12,46,13,11,-16,4,90,-36,43,-48,69,-1,43,69,-17,36,1,65,19,-10,41,10,43,-44,78,22,54,-13,34,6,0,-12,-20,-9,39,-10,0,-23,57,3,13,-21,-55,-51,-76,-7,1,-26,-1,-10,-26,65,31,-14,7,66,-40,-34,-32,46,-6,-41,41,60,2,-27,13,2,-14,-19,56,-5,-12,74,-48,-26,-64,-47,11,-26,30,-71,-71,16,27,43,76,-127,21,-7,-72,12,-60,-45,41,-34,-32,40,21,-5,9,-44,44,4,-13,-31,4,-13,39,19,-17,-55,-53,69,38,23,49,48,6,-31,83,24,-30,12,-22,-28,20,68,51,32,41,-4,0,-71,-8,5,-27,-22,-17,3,51,-56,-43,26,-3,-8,-2,19,40,28,-13,6,-32,26,67,-4,15,-22,-2,-6,-2,-30,-26,84,-14,-8,26,-29,-92,18,78,-78,-18,-15,-18,0,39,-23,27,-2,-19,-48,16,-14,19,40,-8,9,-28,1,-13,5,-24,23,-8,5,88,28,-20,2,88,-33,42,27,-31,9,38,75,-60,5,-57,-12,-28,-8,0,-44,-27,13,-60,-14,80,21,45,18,5,-76,-3,7,0,-12,15,1,-23,6,-20,-77,41,-29,-21,-33,53,48,-46,-54,-32,-34,-3,0,-37,-79,-4,19,-37,8,-4,23,4,4,-2,-112,22,11,-48,-91,27,-15,-29,-25,-30,-27,7,12,2,-23,47,25,51,60,-37,-29,-46,51,3,5,7,-11,-4,91,-37,62,-5,-45,-20]');
INSERT INTO tellback.responses_1 VALUES
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 9148552888959214568, '659b6b6f-6141-41bc-b336-16481b73e3ed', '7ef63061a349a3e8', 'tellback', '2026-12-25T15:00:53.971Z', 'llama3.2', '', 20, 3, 0, 0, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -8719127591656852718, '8857f9a4-3908-4227-859d-b9165b0ee76f', '92e905f4c42ac43c', 'claude-code', '2026-10-13T08:53:00.168Z', 'claude-opus-4-6', '', 37, 157, 26541, 1971, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -8697080467449638617, '8857f9a4-3908-4227-859d-b9165b0ee76f', 'd34f75a66e20dbcc', 'claude-code', '2026-10-13T08:49:04.906Z', 'claude-opus-4-6', '', 8, 206, 16015, 3623, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -7806820404133917459, '8857f9a4-3908-4227-859d-b9165b0ee76f', 'a042b2638b244e44', 'claude-code', '2026-10-13T08:52:41.134Z', 'claude-opus-4-6', '', 37, 268, 23517, 3024, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -6871717173273060096, '8857f9a4-3908-4227-859d-b9165b0ee76f', 'f0bdf27d0bbc0c34', 'claude-code', '2026-10-13T08:48:07.664Z', 'claude-haiku-4-5-20251001', '', 26, 163, 17637, 3763, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -6512835333196758851, '8857f9a4-3908-4227-859d-b9165b0ee76f', 'e7bc3975bebf74ed', 'claude-code', '2026-10-13T08:52:18.011Z', 'claude-opus-4-6', '', 36, 315, 21776, 1741, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -6257780930356322550, '8857f9a4-3908-4227-859d-b9165b0ee76f', '8e6b27d00897f91b', 'claude-code', '2026-10-13T08:47:41.108Z', 'claude-opus-4-6', '', 33, 250, 0, 16015, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -3326758876506869097, '8857f9a4-3908-4227-859d-b9165b0ee76f', '2ced3575f2d9834e', 'claude-code', '2026-10-13T08:53:41.876Z', 'claude-opus-4-6', '', 36, 244, 31045, 2928, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 921902157010351970, '8857f9a4-3908-4227-859d-b9165b0ee76f', '18a6c752064d7df7', 'claude-code', '2026-10-13T08:49:21.833Z', 'claude-opus-4-6', '', 40, 346, 19638, 2138, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 3488070693999771288, '8857f9a4-3908-4227-859d-b9165b0ee76f', '0b542ec070ddc6fc', 'claude-code', '2026-10-13T08:53:13.408Z', 'claude-opus-4-6', '', 23, 192, 28512, 1405, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 4195090188525998596, '8857f9a4-3908-4227-859d-b9165b0ee76f', 'c4bce1ac5f1a8192', 'claude-code', '2026-10-13T08:53:23.141Z', 'claude-opus-4-6', '', 7, 166, 29917, 1128, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 4552560604692987463, '8857f9a4-3908-4227-859d-b9165b0ee76f', '64a1485feaaa3610', 'claude-code', '2026-10-13T08:47:58.121Z', 'claude-haiku-4-5-20251001', '', 36, 151, 0, 17637, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -8633959188906934400, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', 'a607526f2fdf5929', 'claude-code', '2026-09-24T14:08:03.410Z', 'claude-sonnet-4-5-20250929', '', 32, 213, 27825, 1342, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -7078471007865860117, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '9d517d9c15f60ad3', 'claude-code', '2026-09-24T14:08:43.267Z', 'claude-sonnet-4-5-20250929', '', 19, 167, 35759, 3706, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -6759907650469007741, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', 'b2708dfb7ffc7a5a', 'claude-code', '2026-09-24T14:04:03.056Z', 'claude-sonnet-4-5-20250929', '', 8, 154, 18842, 4967, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -5904652417111300676, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', 'c290926227f61af3', 'claude-code', '2026-09-24T14:03:51.846Z', 'claude-sonnet-4-5-20250929', '', 4, 228, 0, 18842, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -3426944485993556217, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '48507922fdd75461', 'claude-code', '2026-09-24T14:07:42.993Z', 'claude-sonnet-4-5-20250929', '', 17, 302, 23809, 4016, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -3238003503473884150, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '902da526e6088e79', 'claude-code', '2026-09-24T14:09:07.556Z', 'claude-sonnet-4-5-20250929', '', 8, 188, 39465, 3341, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -1623166316835909018, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', '591e7e17a497c069', 'claude-code', '2026-09-24T14:08:13.533Z', 'claude-sonnet-4-5-20250929', '', 31, 153, 29167, 2610, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 2947441824168588326, 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', 'e0938b13a79d993f', 'claude-code', '2026-09-24T14:08:25.851Z', 'claude-sonnet-4-5-20250929', '', 12, 184, 31777, 3982, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -8650948046282736510, '6513270e-269e-4d37-b2a7-4de452e6b438', '9392f5a16628cc0a', 'claude-code', '2026-09-15T09:17:30.983Z', 'claude-opus-4-6', '', 29, 114, 22992, 4905, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -3666372999471138701, '6513270e-269e-4d37-b2a7-4de452e6b438', '6391966c21f31668', 'claude-code', '2026-09-15T09:13:09.882Z', 'claude-opus-4-6', '', 39, 291, 16307, 1406, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', -1062546609743213963, '6513270e-269e-4d37-b2a7-4de452e6b438', 'ed1125f87106342d', 'claude-code', '2026-09-15T09:17:42.700Z', 'claude-opus-4-6', '', 7, 235, 27897, 4637, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 1452833618549032008, '6513270e-269e-4d37-b2a7-4de452e6b438', '63f4929693d3455f', 'claude-code', '2026-09-15T09:16:57.038Z', 'claude-opus-4-6', '', 9, 365, 17713, 2380, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 4789513421071480070, '6513270e-269e-4d37-b2a7-4de452e6b438', '28a3bba6bdea13f4', 'claude-code', '2026-09-15T09:17:08.962Z', 'claude-opus-4-6', '', 8, 169, 20093, 2899, 0),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 8127010787326477626, '6513270e-269e-4d37-b2a7-4de452e6b438', '9957bb6892394df0', 'claude-code', '2026-09-15T09:12:59.459Z', 'claude-opus-4-6', '', 8, 158, 0, 16307, 0);
INSERT INTO tellback.sessions_1 VALUES
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'notes-c4367ca771e12e68', '72a323d499abf065', 'tellback', 'Notes of shop', NULL, NULL, NULL, '2026-12-25T15:00:54.005Z', '2026-12-25T15:00:54.005Z', 1, 1, 9, 1, 1, '[0.07134168,0,0.032305665,0.030959595,0,0.036343873,-0.07941809,-0.039036013,-0.029613527,-0.022883179,0.0121146245,0.033651736,-0.025575317,0.0121146245,0.04038208,0.032305665,0.004038208,-0.0659574,-0.059227053,-0.056534912,0.026921388,-0.036343873,-0.059227053,-0.053842776,-0.08076416,0.048458498,0.014806763,-0.033651736,-0.013460694,-0.04442029,-0.048458498,-0.052496705,-0.07134168,0.036343873,0.11172376,0.08749451,0.033651736,0.008076416,0.09826306,0.033651736,0.07807203,-0.013460694,-0.026921388,0.07403381,-0.06864954,-0.028267456,0.02153711,-0.0834563,0.094224855,0.07403381,0.036343873,0.02019104,0.036343873,0.036343873,0.06864954,0.008076416,-0.033651736,-0.022883179,0.0026921388,0.014806763,0.07941809,-0.037689943,-0.026921388,-0.029613527,-0.006730347,0.02019104,-0.08211023,-0.039036013,-0.039036013,-0.055188846,-0.051150635,0.04980457,-0.036343873,0.036343873,-0.052496705,0.08211023,-0.0026921388,-0.07941809,0.051150635,0.022883179,0.0026921388,0.0053842776,-0.057880983,-0.004038208,-0.10633948,0.04980457,0.022883179,0.08480237,0.052496705,0.008076416,0.048458498,-0.0013460694,-0.06864954,-0.010768555,-0.04172815,-0.07403381,-0.051150635,-0.02153711,0.033651736,0.017498901,0.07672595,0.02153711,0.006730347,-0.06461133,-0.060573123,-0.02019104,-0.0121146245,0.055188846,-0.06191919,-0.07941809,0.0053842776,0.0026921388,0.047112428,-0.004038208,-0.016152833,0.17095082,-0.026921388,-0.009422486,0.004038208,0.024229249,0.060573123,0.07807203,0.051150635,-0.0659574,-0.034997802,0.034997802,-0.0121146245,0,-0.069995604,-0.034997802,-0.030959595,0.0013460694,0.1278766,-0.08749451,-0.07403381,0.032305665,-0.025575317,0.033651736,-0.045766357,-0.028267456,-0.06191919,-0.08480237,-0.016152833,-0.036343873,0.08749451,0.08480237,0.039036013,-0.04038208,0.022883179,-0.06191919,-0.04038208,0.030959595,0.004038208,-0.0013460694,0.039036013,-0.039036013,0.12383838,0.006730347,-0.004038208,0.02153711,-0.008076416,0.094224855,0.047112428,0.045766357,0.018844971,0.057880983,-0.006730347,-0.16018225,-0.018844971,-0.014806763,-0.04172815,-0.017498901,0.06191919,0.004038208,0.04442029,-0.072687745,0.051150635,0.0053842776,-0.0053842776,-0.0013460694,0.04307422,-0.004038208,-0.0121146245,-0.06191919,0.018844971,-0.072687745,0.004038208,-0.008076416,0.013460694,0.022883179,-0.022883179,-0.024229249,-0.04980457,-0.006730347,0.04307422,-0.048458498,0.009422486,0.06730347,0.059227053,0.008076416,0.036343873,-0.096916996,0.037689943,0.028267456,0.04172815,0.0659574,0.10230127,0.016152833,0.13056873,0.030959595,0.059227053,-0.016152833,-0.029613527,-0.039036013,0.04442029,0.096916996,0.0013460694,0.028267456,-0.11037769,0.014806763,-0.037689943,0.053842776,0.004038208,0,0.032305665,-0.07941809,-0.036343873,-0.016152833,-0.02153711,0.018844971,-0.029613527,0.059227053,0.0121146245,0.018844971,0.0834563,0.029613527,-0.013460694,-0.014806763,0.060573123,-0.024229249,0.09557092,0,0.018844971,0.036343873,-0.022883179,-0.036343873,-0.052496705,-0.009422486,0.10499341,0.08480237,-0.017498901,-0.029613527,-0.052496705,0.016152833,-0.052496705,-0.096916996,0.008076416,0.1144159,-0.02019104,-0.018844971,-0.04038208,0.033651736,0.08211023,0.0121146245,0.057880983,0.039036013,-0.010768555,0.033651736,-0.047112428,0.04172815,0,-0.07672595,-0.039036013,-0.06191919,-0.0834563,-0.063265264,-0.045766357,-0.0834563,-0.022883179,0.08480237,0.057880983,-0.04307422,-0.04038208,0.034997802,0.008076416,-0.04980457,-0.0053842776,0.04172815,-0.096916996,-0.04980457,0.028267456,-0.022883179,-0.029613527,-0.048458498,0.02019104,-0.017498901,-0.016152833,0.008076416,-0.096916996,0.0026921388,0.04980457,-0.024229249,-0.06191919,-0.009422486,-0.053842776,-0.055188846,-0.047112428,-0.006730347,-0.026921388,0,0.063265264,0.06730347,0.048458498,0.10499341,-0.034997802,0.039036013,-0.016152833,0.072687745,-0.06191919,0,-0.02153711,-0.018844971,0.094224855,-0.0053842776,0.006730347,-0.09557092,0.10230127,0.09557092,0.051150635,0.10230127,0.10633948,-0.06730347,-0.07941809,0.04038208,-0.04307422,0.0013460694,-0.060573123,-0.018844971,0.072687745,-0.04307422,-0.013460694,-0.0659574,0.091532715,0,-0.04442029,0.045766357,-0.04038208,-0.017498901,0.045766357,0.055188846,0.025575317,0.04307422,-0.006730347,-0.047112428,-0.0834563,-0.004038208,0.017498901,0.006730347,-0.036343873,0.072687745,0.017498901,-0.036343873,-0.09287879,-0.055188846,0.028267456,0.039036013,-0.036343873,0.04980457,0.047112428,0.010768555,0.018844971,0.0026921388,0.010768555,-0.055188846,0.032305665,0,0.026921388,-0.02019104,0.017498901,-0.0659574,-0.025575317,-0.013460694,-0.051150635,0.008076416]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '659b6b6f-6141-41bc-b336-16481b73e3ed', '508c52778ae90873', 'tellback', 'Remind me to water the tomatoes.', NULL, NULL, NULL, '2026-12-25T15:00:53.952Z', '2026-12-25T15:00:53.971Z', 2, 2, 8, 2, 2, '[-0.12034008,-0.029012673,0.025895583,-0.021974135,0.03879718,-0.06681596,0.11777887,-0.043782618,-0.032797143,-0.12310994,-0.10706894,-0.04943702,0.047914315,0.09377393,-0.067922935,0.010733813,-0.004961541,0.07159432,-0.12580971,-0.047452405,-0.01950212,0.04895281,0.030603869,-0.028596956,-0.016687665,0.0053549623,-0.010340394,0.03780487,-0.19228004,0.03690495,0.040944263,0.064508,-0.0148400245,-0.063746646,0.12654877,0.05239165,0.11544703,-0.16091481,0.09843762,-0.08553442,0.08735817,-0.09908269,-0.03649082,0.11440852,-0.0036235978,0.08364379,-0.10572941,-0.025919475,0.11879347,-0.09088938,-0.011678337,0.024350576,-0.07588689,-0.14221863,-0.0040154234,-0.07113401,0.08456442,0.06450959,0.019594502,-0.02970554,0.01557908,-0.05093743,-0.087797776,0.18191895,-0.06259347,-0.023563735,-0.00022935867,0.12514074,-0.06213156,0.18138695,-0.039028138,0.09437441,0.080942415,-0.06326244,-0.0861572,0.027257418,0.044129845,-0.083758466,0.0526003,0.1325966,-0.13741957,-0.115306854,-0.08068916,-0.035450727,-0.0036235978,-0.004040912,0.15613803,-0.027972579,-0.038244486,-0.013963993,-0.004638206,0.009164922,-0.027763922,0.0075004473,-0.0959433,0.03328135,-0.02949688,-0.21432108,-0.12463264,0.19188821,0.015233446,-0.06231632,0.023495248,0.005240284,0.08791086,0.023081124,-0.10065319,0.1109012,-0.03916671,-0.11191581,-0.06536173,0.12170191,-0.11581655,0.08138043,0.0026312894,0.06467206,0.055945158,0.078033976,0.037736382,-0.05345404,-0.0074542575,0.06480904,-0.038381465,0.08546594,0.011377297,-0.16742454,-0.05428388,0,0.031851023,-0.021856265,0.10596037,-0.02776552,0.04752089,-0.03690495,-0.011101748,-0.0201265,0.06889295,-0.10914595,-0.075332604,0.0015927907,0.016179563,-0.079442,-0.12597059,-0.09970547,-0.06741644,-0.031182054,-0.06513237,0.047014385,-0.029911004,-0.04168172,-0.07556356,-0.012993982,-0.02208722,-0.028272025,-0.012694539,-0.11932547,0.07025638,0.06741803,0.09961309,0.04195887,0.044845007,0.05029235,0.0018460425,0.0058853594,0.08655062,-0.023495248,-0.06478674,-0.018419027,-0.009623637,0.11837776,-0.04883973,0.02467232,-0.019941732,-0.048814237,0.20467514,0.013060875,0.02208722,-0.06748652,0.011216428,0.06238481,-0.05042933,0.05239165,-0.14780615,-0.071548134,0.037827168,-0.10462242,0.061625056,0.079558276,-0.022872467,0.067347944,-0.11083112,0.099061996,-0.1629934,0.12760957,-0.08622728,0.04629763,0.092042565,0.06919399,0.015418211,-0.03498882,0.009832295,0.10194494,-0.016525198,0.028412193,-0.016595284,-0.10178248,-0.048213758,0.07314093,0.05271339,-0.0018237466,-0.045284618,0.1052691,0.17654167,0.018556006,-0.04618295,-0.03277325,0.11182183,0.025526054,0.021532929,-0.08246511,0.19253328,-0.09111874,-0.119878165,0,0.0330265,0.077618256,-0.031549986,0.10083795,0.044357613,-0.16659153,-0.08258139,0.069010824,0.031551585,0.0058853594,-0.038266785,-0.06040179,-0.06453189,-0.023957158,0.06667897,-0.0026312894,0.16091481,0.045351513,0.021372057,0.00646195,-0.20746729,0.08371227,0.01564757,0.016593687,0.02471851,-0.024395172,0.21298471,0.08558221,-0.039789487,-0.002261762,-0.004499629,-0.2083911,-0.041936573,0.017264253,0.10907586,0.01934125,0.030581571,-0.102844864,-0.0090247495,0.040135123,0.09068232,-0.06891684,-0.08996716,0.11546773,0.009070941,0.030995697,0.16518508,0.06954122,-0.03916671,0.10974643,0.012186438,0.022318175,-0.0634695,0.029334415,0.03916671,-0.051236868,0.10535988,-0.055045232,-0.080733754,0.048306137,-0.10593806,0.11406289,-0.10499196,-0.0026774812,0.1258575,-0.06358737,-0.08521268,-0.020867147,0.07346426,-0.1264564,0.0567543,-0.14041878,-0.08915802,-0.09809039,0.11937166,-0.014884621,0.0052179843,0.041520853,-0.004499629,-0.069632,0.117985934,0.037182093,-0.035219777,0.036673993,0.10245304,0.03480565,0.043852698,-0.07888771,-0.014378114,0.07087757,-0.072379574,0.0007613525,0.071017735,-0.060933784,0.09033509,0,-0.0030931998,-0.05696136,0.044198334,0.035796363,0.014217244,-0.09333591,-0.12500218,0.06993145,-0.00046190992,-0.12544179,-0.018186476,0.039419964,-0.012395095,0.06732405,0.04708447,0.114938915,0.09414345,-0.032080382,-0.10058311,0.1042513,-0.15034346,0.09666006,0.024743997,-0.060747422,0.042605545,0.0038083615,-0.053038318,0.096220456,0.06069964,0.13603383,0.10522131,0.02335827,-0.14330491,0.011863101,-0.033373732,-0.12156493,-0.097630076,0.026196621,-0.031228246,0.04184419,-0.10803736,0.03748154,0.0030931998,0.04020521,0.020840064,-0.112562485,0.011149533,-0.07796548,-0.12317842,0.083250366,-0.04856099,0.022271983,0.16010566,0.14335111,0.19546562,0.03224285,0.044429287,-0.0076852124,0.02340446,0.15611255,-0.0019145347,0.0608844,0.009184018,-0.057031445]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '8857f9a4-3908-4227-859d-b9165b0ee76f', '19f0bda2e2037bd7', 'claude-code', 'Drop Redis and keep sessions in Postgres', '[[projectdir]]', 'drop-redis', NULL, '2026-10-13T08:47:28.313Z', '2026-10-13T08:53:41.876Z', 22, 6, 305, 6, 6, '[-0.035404034,-0.11879806,-0.31035578,-0.16673096,0.071648575,-0.2993137,0.14943886,-0.1974474,-0.026509218,-0.02366959,-0.07136206,0.6617784,0.012003839,-0.15381446,0.37658325,-0.12954073,0.067987196,0.13550216,-0.32596666,-0.2488736,-0.15838891,-0.05385164,-0.10031449,0.15632224,-0.23075129,-0.40638334,-0.11087244,-0.15695812,-0.3751287,-0.16586769,0.026702516,0.199376,-0.036809303,-0.13264573,0.404357,0.4834897,0.051246528,-0.46118677,-0.07135908,-0.093812115,0.24427757,-0.0049253805,-0.22347826,0.37796465,-0.06217754,0.02920203,-0.16610256,0.08110679,0.29186642,-0.08275471,0.32425258,0.24360625,-0.015376183,0.117096595,-0.45309058,0.21396731,0.099221006,-0.40807486,0.06707233,-0.1262072,0.068355486,-0.13793692,0.061398398,-0.010614866,-0.37533113,0.030237006,0.12179482,-0.36526224,0.22380865,0.1805124,-0.09768788,-0.10878976,-0.17414331,-0.49847773,0.09629769,-0.14616674,0.12352115,-0.15755643,-0.09750004,-0.40494394,-0.052881554,-0.073748745,0.10255429,0.059188038,-0.2291603,-0.11171944,0.0702079,-0.17399737,0.13231674,0.025551107,0.07180171,0.29299682,0.47102082,-0.03225645,-0.33931708,-0.09340149,-0.111612454,0.20611188,0.009857457,0.22804059,-0.028588543,0.13991751,0.32537812,0.05675701,-0.33482423,-0.3051891,-0.29362267,0.045991737,0.065746024,-0.10421821,0.034170493,0.16957115,0.190838,0.060852535,0.03199661,0.33663908,-0.37715977,-0.21263233,-0.1335759,-0.0921228,0.4516148,0.091329016,-0.028494231,-0.34357643,0.037477817,-0.28949848,-0.12110851,0,-0.11431479,0.31114998,-0.11849394,0.045131512,0.21818724,0.20235457,-0.12580417,-0.051192053,-0.09006499,-0.10953518,-0.24058811,0.16194183,0.044435278,0.16001782,0.11824913,0.09925899,0.297115,0.32850945,0.42005503,-0.106529474,0.32737243,-0.24200845,-0.19923593,0.10329352,0.2352486,0.21617031,-0.04548151,-0.068704076,0.19302529,-0.05528545,0.058753356,0.24212676,0.20970362,0.33039534,-0.102351695,0.19324347,-0.07808557,0.01991364,0.016364118,-0.2531255,-0.26281083,0.41547588,-0.4408675,0.12367013,-0.12923318,-0.18587916,0.029133476,-0.15554146,0.5051982,0.3678124,-0.14171113,0.19468218,0.3688532,0.2667704,-0.3120788,-0.3619462,0.021202866,-0.054131962,0.004160664,-0.024187393,0.078665316,-0.07890995,0.10719544,-0.042401794,0.23825854,0.25769395,0.19028367,0.17416894,-0.10506401,0.014514308,-0.16772538,0.29803845,0.29968935,-0.26421586,-0.034396805,-0.39009917,0.18779825,0.35107356,0.06590646,0.09181814,0.34777024,-0.15904538,-0.34485787,0.33963645,-0.011493951,-0.19228916,0.25294095,0.106733166,-0.21459602,0.07210503,0.04060244,-0.10361549,-0.023719037,0.057776712,0.087105975,0,-0.09235495,-0.4851749,-0.2813346,0.2589031,0.20266728,-0.18781677,0.23014508,0.33340883,-0.09809346,-0.07040419,-0.0056271665,0.054836776,0.166093,0.2793092,-0.40148807,0.12688717,0.23513648,-0.17064574,-0.2802239,-0.038498413,-0.1577782,0.19666938,0.026466351,0.12976372,-0.02522983,0.049429163,-0.1820966,-0.085973315,-0.48163456,-0.39545625,0.19720545,0.020940954,-0.39913976,-0.12015309,0.014802091,0.09845865,-0.24919346,0.58603156,-0.22744146,0.115066834,0.46178716,-0.09300284,-0.031928275,-0.06070348,0.10342164,0.15934801,-0.115571246,-0.004050888,-0.34331432,0.23418252,-0.0052128937,0.1849011,-0.0134219695,-0.32952717,-0.02131822,-0.054851003,0.03288251,0.08881477,-0.24606155,0.03528115,0.02244085,0.033113874,-0.08828871,0.34774214,0.045512643,-0.30046192,0.1461766,0.032036204,0.3591922,0.092898265,0.22016504,0.054909088,-0.11016044,0.24188328,-0.1540824,-0.20694186,0.029691957,-0.3402923,-0.14884685,0.26277083,-0.11564692,-0.057500884,-0.0113931745,0.14751777,0.38306597,-0.20248817,-0.1548664,-0.19112022,0.1898922,-0.11717732,-0.0795027,-0.29915604,-0.26247746,0.07549141,-0.23740946,0,0.12600487,0.30599916,0.35046083,0.18677256,0.3216911,0.00487783,0.21818052,0.4036048,-0.31935665,0.12174834,0.1849113,-0.09826663,-0.12358001,-0.29558885,-0.1362815,0.17984918,0.05537793,-0.007254336,-0.22733338,-0.24428272,-0.5049518,0.17064105,-0.25105762,-0.0029930412,-0.04665393,0.0427443,0.522155,-0.00028191833,0.17872187,-0.27925807,0.016638272,-0.11558577,-0.08664427,0.09661836,0.15702343,-0.36555076,-0.44293764,0.28534418,-0.18759891,-0.067032814,-0.4614261,0.1032596,0.2550166,0.084271155,-0.13760519,0.027737953,-0.80359995,-0.030412275,0.3262363,-0.24944408,-0.26023865,-0.23236854,-0.027099274,0.34246418,0.2319853,-0.14251134,0.30355898,0.14444122,0.2672667,0.004012823,-0.025307283,-0.25482184,-0.31630832,0.14742944]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', 'b394fb36-bb2d-420f-8f88-080b10a3d6b2', 'ec35c39a68a13bab', 'claude-code', 'Fix double charges from Stripe webhooks', '[[projectdir]]', 'main', NULL, '2026-09-24T14:03:41.921Z', '2026-09-24T14:09:07.556Z', 17, 5, 131, 5, 5, '[-0.2932888,0.12346837,0.11276061,0.093504824,-0.1903981,-0.1199733,-0.1665672,-0.28222492,0.4148005,0.08860182,0.17432153,0.056851067,-0.08054635,-0.13895112,-0.29493633,-0.23671913,0.04169726,-0.24120381,-0.20232451,0.007079799,-0.085875705,-0.15728197,-0.21741804,0.039930884,0.27096406,-0.029704008,-0.2703759,0.19161126,0.030318422,-0.33215502,0.13177112,-0.018692862,-0.02581551,0.03751623,0.20989037,-0.18288042,0.055250835,-0.11695683,0.11570771,-0.13067497,0.30739778,-0.2508419,-0.11098997,-0.02114892,-0.06550605,0.003994575,0.018670246,0.23699664,0.046988294,0.24339484,-0.05757501,-0.11307294,-0.0811531,0.06451414,0.08547329,0.19734913,0.3110758,-0.011256891,-0.21810558,-0.09210816,-0.3088656,-0.03954682,-0.2756808,0.16520184,0.009438656,0.18959,-0.13948077,-0.02400732,-0.22021812,-0.11522202,0.5299732,0.11907493,0.07352555,0.155123,0.1067159,-0.024703745,0.107063256,-0.12159766,-0.21254039,-0.18683824,-0.17904037,-0.42202657,-0.09591052,0.0808432,0.1822198,-0.19844455,0.1706571,0.022401743,0.18255539,-0.10629917,-0.008351788,0.16378605,0.24853036,-0.084249966,-0.11314647,0.17170464,0.10237965,0.11630138,0.037620366,0.13523978,0.11116497,0.28165826,-0.16174227,0.18139106,0.26374295,-0.22783579,-0.04331368,-0.13644932,-0.12003959,-0.06535488,0.099482864,-0.071197435,0.35672775,0.04612942,-0.1900533,0.461369,-0.109494016,0.25104582,0.008415628,-0.36921155,-0.024358332,0.32146755,-0.071061134,-0.2744703,-0.08043177,-0.07229556,0.45662755,0,-0.19481555,-0.16218536,-0.022974342,-0.4239558,0.33589846,0.00011710264,-0.06311802,0.21182911,-0.030566603,-0.0014738366,-0.31363252,-0.12581477,0.20480998,-0.07615417,-0.4849471,0.059795994,0.07156817,0.37178236,-0.017255306,0.27199516,-0.02670199,-0.2744342,0.06773116,0.20051864,-0.09743483,0.14170213,-0.03458569,0.14804575,0.31711268,-0.0072559863,0.08905909,0.02008358,0.1605663,0.19717327,-0.22144327,0.06162456,0.16158776,-0.13549478,-0.019416569,-0.14042306,-0.20090914,0.1173548,-0.068293735,-0.10594691,-0.5835318,-0.07502186,-0.10284111,-0.19044204,0.18977945,0.3510106,-0.0389663,0.167519,0.15930107,0.04498574,0.012781043,-0.18155998,0.31548423,-0.15203294,0.122285396,-0.011482693,0.18582772,-0.10995627,-0.032415926,0.08495579,-0.14516518,-0.03779499,-0.102909856,-0.14051153,0.08693675,-0.03330671,0.16806088,0.07620004,0.3556766,-0.2199858,0.12341857,0.06419198,-0.08738312,-0.051320344,0.2313155,0.001368619,-0.14281917,-0.2309842,0.3192281,0.034931194,0.0010196008,0.45617214,-0.038843043,0.004545452,-0.13955812,0.11220038,-0.01649256,0.12600169,0.00074248575,-0.054390214,0.5424235,0,-0.18228371,0.16571602,-0.351455,0.091796726,0.15814233,0.026143007,-0.22275499,-0.121052586,-0.027879711,0.25659934,0.03518424,0.10130439,-0.22606046,0.06662272,0.27811956,-0.063364804,0.3670805,0.023262449,0.23010102,0.17153408,0.21186158,0.22875205,-0.013872698,0.20027664,-0.071855806,0.19297628,0.027278733,-0.12477444,-0.23959376,0.022284884,-0.039503258,-0.061059944,-0.2284624,0.068639204,0.12730974,-0.023382599,-0.1671653,0.2149417,0.052234545,0.16105504,0.12437317,0.06487949,-0.022574276,0.065892205,-0.10568373,-0.28274158,-0.0013810042,-0.1515029,0.20967643,0.26151586,-0.43241403,0.04367014,-0.03369589,0.34805185,-0.16050412,0.19915022,0.096699655,0.067831226,0.13273631,0.10542966,-0.05321534,-0.012296472,0.042974573,-0.03782889,0.2617167,0.17361641,0.28408438,-0.05837821,0.5009847,0.12169008,-0.036882196,-0.047009587,-0.16641642,-0.18391773,0.07000081,0.31418285,-0.25542822,-0.099103436,-0.25848925,-0.11700235,0.070657305,-0.02512243,0.15016223,0.11788226,-0.31438297,-0.004003545,0.19154835,-0.17826825,0.022759296,0.20197396,-0.07962143,-0.0016284941,0.07226829,0.050522123,-0.2912618,0,-0.063190386,-0.010602683,0.044329524,0.15156698,0.13005681,-0.47834608,-0.122981675,0.09344632,-0.22152601,-0.16877054,-0.038689572,-0.10147302,0.035260793,-0.101210944,0.14268969,-0.211124,-0.05828243,-0.41131067,-0.52977926,-0.20325598,-0.04356575,0.19124924,-0.10025892,-0.14683983,-0.3132452,0.055147916,0.0045128353,0.2922617,0.28220433,-0.24288934,-0.17130971,0.12920488,-0.104293406,-0.12237567,-0.01988132,-0.2009655,0.02695043,-0.13405488,0.048433352,-0.11738556,0.11217564,-0.14066713,-0.09634108,0.19969384,0.28865182,0.13934526,-0.36200696,-0.2939008,0.09588564,-0.0071260314,-0.19253188,-0.16213834,0.09063491,0.110764675,0.06868028,-0.3268481,0.09499222,-0.018721048,0.37421474,0.24639678,0.2055833,-0.43123037,0.11380263,-0.10826834]'),
	('999b565c-249b-e5ef-c1e7-0ef615733a46', '6513270e-269e-4d37-b2a7-4de452e6b438', '63714503c2aa9b37', 'claude-code', 'Choose how customers sign in', '[[projectdir]]', 'login', NULL, '2026-09-15T09:12:50.186Z', '2026-09-15T09:17:42.700Z', 13, 5, 204, 5, 5, '[-0.46419704,0.09892699,-0.2615864,-0.1388636,0.036478773,-0.01894968,0.2692748,-0.113296196,0.13843785,-0.12387586,-0.10523633,0.3532908,0.114331424,-0.14726609,0.16227019,0.03692711,0.03350844,0.16775893,-0.03908665,-0.1764406,-0.1145732,-0.24560781,-0.03410534,0.038592592,0.07837361,-0.13698617,0.26807016,0.027156107,-0.03380514,-0.051919665,0.1893734,0.085857615,-0.35514724,-0.183795,-0.22687322,-0.12298019,-0.013942225,0.007661513,0.026058782,-0.4229666,-0.3204436,0.14383075,-0.3185635,0.2166922,-0.120310456,-0.00025073066,-0.026182644,0.16344309,0.01433282,0.057234384,0.22135025,-0.07690042,0.13378963,0.18632674,-0.5383214,0.02089993,-0.17593151,0.03180696,0.110438064,0.2072505,-0.00748406,-0.06077102,0.3006741,0.12753242,-0.1496076,0.07526977,0.048365388,-0.18697321,0.3566743,-0.07293951,-0.22989793,0.16002065,-0.22257262,-0.17923188,0.05519003,0.028318273,-0.18801245,-0.21224953,0.18942676,-0.15368004,-0.056930296,0.018083047,0.29444098,0.072021514,0.11967808,0.20713924,-0.24173002,0.16156289,-0.080318704,0.020477433,0.07012801,0.22051355,0.2563701,-0.095349535,-0.01348272,-0.12747298,-0.046247937,0.38609126,-0.27326778,0.19346718,-0.12831953,0.27431107,0.14665686,0.12531574,0.29999474,-0.065027095,0.2554145,-0.022521807,0.31966573,0.19546725,0.025294863,0.25460455,0.018537607,0.24222529,-0.104588464,0.28280795,0.112132356,0.06915231,0.032274812,0.20976871,0.121399604,0.027658712,-0.023400102,-0.15440539,-0.07930409,0.04234919,-0.11655012,0,-0.035274148,0.42634898,-0.026773196,0.055603355,-0.16388565,-0.08298072,-0.0964572,-0.25502402,-0.047490004,0.012789265,-0.13286354,0.0059837652,0.0763597,-0.061893284,0.36281854,0.0056301877,-0.08780901,0.050391704,0.40025747,-0.14895342,0.010482069,-0.25118157,0.2835191,-0.055385016,-0.04443191,-0.034808476,0.14380021,0.051483016,-0.056092072,0.04077685,-0.06096832,-0.15349685,-0.11885694,0.2644844,0.037883982,-0.049518753,0.27218002,-0.26640338,0.084365636,-0.3819942,-0.27576184,0.0788886,0.018378176,0.06028163,-0.24598506,-0.32253486,-0.095183924,0.062524855,0.22468294,0.3554172,-0.49918312,0.13700187,-0.15184425,-0.27687618,-0.073012844,-0.24818909,-0.10194828,0.076672,-0.08192271,-0.13071595,0.016492788,-0.06976533,-0.1044219,-0.043501157,-0.3703697,0.121014945,0.028404564,-0.15040898,-0.25836158,-0.12948099,-0.06589548,0.22725803,0.26671028,-0.14886507,-0.31562483,-0.08187915,0.33909756,0.3534423,0.13302566,0.23376516,0.27668953,-0.25275436,-0.22376801,0.49689388,0.06974208,-0.05447512,0.17064841,-0.18749721,-0.19006689,0.039498404,0.2500199,0.0655482,0.10190496,0.09126274,-0.051101398,0,-0.15956825,-0.3742371,0.07002346,0.05570985,0.035729412,0.018237645,-0.04719803,0.10332465,-0.27339965,-0.26063162,-0.15027364,0.16515623,0.021387955,0.110300794,-0.006739065,0.15427764,0.06493622,-0.005670879,0.041468225,-0.11584786,0.040339008,0.30501565,-0.05338304,0.11124218,-0.0856001,-0.019971231,-0.17637032,0.03002528,-0.16230424,-0.0435516,0.35644746,-0.045091026,-0.053524002,-0.17876087,-0.316508,-0.3853516,0.1085588,0.455064,-0.36536902,-0.102547884,0.05971782,-0.112268925,-0.13141152,-0.00042199716,-0.07563438,0.1506242,-0.00496536,-0.008042196,-0.24685304,0.28077126,-0.016387701,-0.04194863,0.16552092,-0.1387964,-0.014582318,-0.039272673,0.08036319,-0.03996776,-0.044193406,-0.21493751,0.102712,-0.09431336,0.08198523,0.3056769,0.104724854,-0.027883334,0.02190793,0.44450992,0.0054092444,0.2879185,0.15686044,-0.14105827,0.13616848,0.17771423,0.32402682,-0.086174764,0.16601157,-0.36634442,-0.07516865,-0.17230959,-0.010056591,-0.073151484,-0.1923005,-0.15902524,0.2853355,-0.31278852,-0.07998323,0.14974003,0.10339068,-0.019152723,-0.035036504,0.11947789,-0.24562219,-0.042684574,0.09415026,0,0.03693991,0.0947962,0.19665629,0.03237635,-0.06186124,0.02781265,-0.2160948,0.108025834,-0.07469465,0.020045174,0.007570576,0.096893355,0.11663018,-0.2554562,-0.1755518,0.13896844,0.023678463,-0.05908605,-0.15594122,-0.12651996,-0.3718863,0.14086547,0.05566037,-0.008392602,0.099109225,0.027873274,0.2645671,0.18484925,0.085440665,-0.030828036,-0.4616441,0.11360556,0.055053413,-0.10593382,-0.27713722,0.17044833,-0.27558443,-0.040706318,-0.17490318,-0.14299309,-0.19566117,-0.037421882,0.13204665,0.075895354,0.0065863933,0.15570661,-0.116339274,0.11723462,0.24896875,-0.15453649,-0.14264165,-0.09689131,0.12547733,0.2530832,0.06860837,0.13297299,0.07378067,0.00636582,0.5708047,-0.14093003,0.17314291,-0.10977012,-0.20255964,-0.109676406]');
INSERT INTO tellback.settings VALUES
	(1, 'Xenova/all-MiniLM-L6-v2', 384);
ALTER TABLE ONLY tellback.agents
    ADD CONSTRAINT agents_id_key UNIQUE (id);
ALTER TABLE ONLY tellback.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (agent);
ALTER TABLE ONLY tellback.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (agent, uid);
ALTER TABLE ONLY tellback.messages_0
    ADD CONSTRAINT messages_0_pkey PRIMARY KEY (agent, uid);
ALTER TABLE ONLY tellback.messages_1
    ADD CONSTRAINT messages_1_pkey PRIMARY KEY (agent, uid);
ALTER TABLE ONLY tellback.messages_2
    ADD CONSTRAINT messages_2_pkey PRIMARY KEY (agent, uid);
ALTER TABLE ONLY tellback.messages_3
    ADD CONSTRAINT messages_3_pkey PRIMARY KEY (agent, uid);
ALTER TABLE ONLY tellback.messages_4
    ADD CONSTRAINT messages_4_pkey PRIMARY KEY (agent, uid);
ALTER TABLE ONLY tellback.messages_5
    ADD CONSTRAINT messages_5_pkey PRIMARY KEY (agent, uid);
ALTER TABLE ONLY tellback.messages_6
    ADD CONSTRAINT messages_6_pkey PRIMARY KEY (agent, uid);
ALTER TABLE ONLY tellback.messages_7
    ADD CONSTRAINT messages_7_pkey PRIMARY KEY (agent, uid);
ALTER TABLE ONLY tellback.passages
    ADD CONSTRAINT passages_pkey PRIMARY KEY (agent, uid, start);
ALTER TABLE ONLY tellback.passages_0
    ADD CONSTRAINT passages_0_pkey PRIMARY KEY (agent, uid, start);
ALTER TABLE ONLY tellback.passages_1
    ADD CONSTRAINT passages_1_pkey PRIMARY KEY (agent, uid, start);
ALTER TABLE ONLY tellback.passages_2
    ADD CONSTRAINT passages_2_pkey PRIMARY KEY (agent, uid, start);
ALTER TABLE ONLY tellback.passages_3
    ADD CONSTRAINT passages_3_pkey PRIMARY KEY (agent, uid, start);
ALTER TABLE ONLY tellback.passages_4
    ADD CONSTRAINT passages_4_pkey PRIMARY KEY (agent, uid, start);
ALTER TABLE ONLY tellback.passages_5
    ADD CONSTRAINT passages_5_pkey PRIMARY KEY (agent, uid, start);
ALTER TABLE ONLY tellback.passages_6
    ADD CONSTRAINT passages_6_pkey PRIMARY KEY (agent, uid, start);
ALTER TABLE ONLY tellback.passages_7
    ADD CONSTRAINT passages_7_pkey PRIMARY KEY (agent, uid, start);
ALTER TABLE ONLY tellback.responses
    ADD CONSTRAINT responses_pkey PRIMARY KEY (agent, key);
ALTER TABLE ONLY tellback.responses_0
    ADD CONSTRAINT responses_0_pkey PRIMARY KEY (agent, key);
ALTER TABLE ONLY tellback.responses_1
    ADD CONSTRAINT responses_1_pkey PRIMARY KEY (agent, key);
ALTER TABLE ONLY tellback.responses_2
    ADD CONSTRAINT responses_2_pkey PRIMARY KEY (agent, key);
ALTER TABLE ONLY tellback.responses_3
    ADD CONSTRAINT responses_3_pkey PRIMARY KEY (agent, key);
ALTER TABLE ONLY tellback.responses_4
    ADD CONSTRAINT responses_4_pkey PRIMARY KEY (agent, key);
ALTER TABLE ONLY tellback.responses_5
    ADD CONSTRAINT responses_5_pkey PRIMARY KEY (agent, key);
ALTER TABLE ONLY tellback.responses_6
    ADD CONSTRAINT responses_6_pkey PRIMARY KEY (agent, key);
ALTER TABLE ONLY tellback.responses_7
    ADD CONSTRAINT responses_7_pkey PRIMARY KEY (agent, key);
ALTER TABLE ONLY tellback.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (agent, session_id);
ALTER TABLE ONLY tellback.sessions_0
    ADD CONSTRAINT sessions_0_pkey PRIMARY KEY (agent, session_id);
ALTER TABLE ONLY tellback.sessions_1
    ADD CONSTRAINT sessions_1_pkey PRIMARY KEY (agent, session_id);
ALTER TABLE ONLY tellback.sessions_2
    ADD CONSTRAINT sessions_2_pkey PRIMARY KEY (agent, session_id);
ALTER TABLE ONLY tellback.sessions_3
    ADD CONSTRAINT sessions_3_pkey PRIMARY KEY (agent, session_id);
ALTER TABLE ONLY tellback.sessions_4
    ADD CONSTRAINT sessions_4_pkey PRIMARY KEY (agent, session_id);
ALTER TABLE ONLY tellback.sessions_5
    ADD CONSTRAINT sessions_5_pkey PRIMARY KEY (agent, session_id);
ALTER TABLE ONLY tellback.sessions_6
    ADD CONSTRAINT sessions_6_pkey PRIMARY KEY (agent, session_id);
ALTER TABLE ONLY tellback.sessions_7
    ADD CONSTRAINT sessions_7_pkey PRIMARY KEY (agent, session_id);
CREATE INDEX messages_agent_session_id_thread_position_idx ON ONLY tellback.messages USING btree (agent, session_id, thread, "position");
CREATE INDEX messages_0_agent_session_id_thread_position_idx ON tellback.messages_0 USING btree (agent, session_id, thread, "position");
CREATE INDEX messages_created_at_idx ON ONLY tellback.messages USING btree (created_at);
CREATE INDEX messages_0_created_at_idx ON tellback.messages_0 USING btree (created_at);
CREATE INDEX messages_uid_idx ON ONLY tellback.messages USING btree (uid);
CREATE INDEX messages_0_uid_idx ON tellback.messages_0 USING btree (uid);
CREATE INDEX messages_words_idx ON ONLY tellback.messages USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NOT NULL);
CREATE INDEX messages_0_words_idx ON tellback.messages_0 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NOT NULL);
CREATE INDEX messages_words_idx1 ON ONLY tellback.messages USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NULL);
CREATE INDEX messages_0_words_idx1 ON tellback.messages_0 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NULL);
CREATE INDEX messages_1_agent_session_id_thread_position_idx ON tellback.messages_1 USING btree (agent, session_id, thread, "position");
CREATE INDEX messages_1_created_at_idx ON tellback.messages_1 USING btree (created_at);
CREATE INDEX messages_1_uid_idx ON tellback.messages_1 USING btree (uid);
CREATE INDEX messages_1_words_idx ON tellback.messages_1 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NOT NULL);
CREATE INDEX messages_1_words_idx1 ON tellback.messages_1 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NULL);
CREATE INDEX messages_2_agent_session_id_thread_position_idx ON tellback.messages_2 USING btree (agent, session_id, thread, "position");
CREATE INDEX messages_2_created_at_idx ON tellback.messages_2 USING btree (created_at);
CREATE INDEX messages_2_uid_idx ON tellback.messages_2 USING btree (uid);
CREATE INDEX messages_2_words_idx ON tellback.messages_2 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NOT NULL);
CREATE INDEX messages_2_words_idx1 ON tellback.messages_2 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NULL);
CREATE INDEX messages_3_agent_session_id_thread_position_idx ON tellback.messages_3 USING btree (agent, session_id, thread, "position");
CREATE INDEX messages_3_created_at_idx ON tellback.messages_3 USING btree (created_at);
CREATE INDEX messages_3_uid_idx ON tellback.messages_3 USING btree (uid);
CREATE INDEX messages_3_words_idx ON tellback.messages_3 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NOT NULL);
CREATE INDEX messages_3_words_idx1 ON tellback.messages_3 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NULL);
CREATE INDEX messages_4_agent_session_id_thread_position_idx ON tellback.messages_4 USING btree (agent, session_id, thread, "position");
CREATE INDEX messages_4_created_at_idx ON tellback.messages_4 USING btree (created_at);
CREATE INDEX messages_4_uid_idx ON tellback.messages_4 USING btree (uid);
CREATE INDEX messages_4_words_idx ON tellback.messages_4 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NOT NULL);
CREATE INDEX messages_4_words_idx1 ON tellback.messages_4 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NULL);
CREATE INDEX messages_5_agent_session_id_thread_position_idx ON tellback.messages_5 USING btree (agent, session_id, thread, "position");
CREATE INDEX messages_5_created_at_idx ON tellback.messages_5 USING btree (created_at);
CREATE INDEX messages_5_uid_idx ON tellback.messages_5 USING btree (uid);
CREATE INDEX messages_5_words_idx ON tellback.messages_5 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NOT NULL);
CREATE INDEX messages_5_words_idx1 ON tellback.messages_5 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NULL);
CREATE INDEX messages_6_agent_session_id_thread_position_idx ON tellback.messages_6 USING btree (agent, session_id, thread, "position");
CREATE INDEX messages_6_created_at_idx ON tellback.messages_6 USING btree (created_at);
CREATE INDEX messages_6_uid_idx ON tellback.messages_6 USING btree (uid);
CREATE INDEX messages_6_words_idx ON tellback.messages_6 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NOT NULL);
CREATE INDEX messages_6_words_idx1 ON tellback.messages_6 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NULL);
CREATE INDEX messages_7_agent_session_id_thread_position_idx ON tellback.messages_7 USING btree (agent, session_id, thread, "position");
CREATE INDEX messages_7_created_at_idx ON tellback.messages_7 USING btree (created_at);
CREATE INDEX messages_7_uid_idx ON tellback.messages_7 USING btree (uid);
CREATE INDEX messages_7_words_idx ON tellback.messages_7 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NOT NULL);
CREATE INDEX messages_7_words_idx1 ON tellback.messages_7 USING gin (words) WITH (gin_pending_list_limit='256') WHERE ("position" IS NULL);
CREATE INDEX passages_agent_session_id_idx ON ONLY tellback.passages USING btree (agent, session_id);
CREATE INDEX passages_0_agent_session_id_idx ON tellback.passages_0 USING btree (agent, session_id);
CREATE INDEX passages_created_at_idx ON ONLY tellback.passages USING btree (created_at);
CREATE INDEX passages_0_created_at_idx ON tellback.passages_0 USING btree (created_at);
CREATE INDEX passages_embedding_idx ON ONLY tellback.passages USING hnsw (embedding public.halfvec_cosine_ops);
CREATE INDEX passages_0_embedding_idx ON tellback.passages_0 USING hnsw (embedding public.halfvec_cosine_ops);
CREATE INDEX passages_1_agent_session_id_idx ON tellback.passages_1 USING btree (agent, session_id);
CREATE INDEX passages_1_created_at_idx ON tellback.passages_1 USING btree (created_at);
CREATE INDEX passages_1_embedding_idx ON tellback.passages_1 USING hnsw (embedding public.halfvec_cosine_ops);
CREATE INDEX passages_2_agent_session_id_idx ON tellback.passages_2 USING btree (agent, session_id);
CREATE INDEX passages_2_created_at_idx ON tellback.passages_2 USING btree (created_at);
CREATE INDEX passages_2_embedding_idx ON tellback.passages_2 USING hnsw (embedding public.halfvec_cosine_ops);
CREATE INDEX passages_3_agent_session_id_idx ON tellback.passages_3 USING btree (agent, session_id);
CREATE INDEX passages_3_created_at_idx ON tellback.passages_3 USING btree (created_at);
CREATE INDEX passages_3_embedding_idx ON tellback.passages_3 USING hnsw (embedding public.halfvec_cosine_ops);
CREATE INDEX passages_4_agent_session_id_idx ON tellback.passages_4 USING btree (agent, session_id);
CREATE INDEX passages_4_created_at_idx ON tellback.passages_4 USING btree (created_at);
CREATE INDEX passages_4_embedding_idx ON tellback.passages_4 USING hnsw (embedding public.halfvec_cosine_ops);
CREATE INDEX passages_5_agent_session_id_idx ON tellback.passages_5 USING btree (agent, session_id);
CREATE INDEX passages_5_created_at_idx ON tellback.passages_5 USING btree (created_at);
CREATE INDEX passages_5_embedding_idx ON tellback.passages_5 USING hnsw (embedding public.halfvec_cosine_ops);
CREATE INDEX passages_6_agent_session_id_idx ON tellback.passages_6 USING btree (agent, session_id);
CREATE INDEX passages_6_created_at_idx ON tellback.passages_6 USING btree (created_at);
CREATE INDEX passages_6_embedding_idx ON tellback.passages_6 USING hnsw (embedding public.halfvec_cosine_ops);
CREATE INDEX passages_7_agent_session_id_idx ON tellback.passages_7 USING btree (agent, session_id);
CREATE INDEX passages_7_created_at_idx ON tellback.passages_7 USING btree (created_at);
CREATE INDEX passages_7_embedding_idx ON tellback.passages_7 USING hnsw (embedding public.halfvec_cosine_ops);
CREATE INDEX responses_agent_session_id_uid_idx ON ONLY tellback.responses USING btree (agent, session_id, uid);
CREATE INDEX responses_0_agent_session_id_uid_idx ON tellback.responses_0 USING btree (agent, session_id, uid);
CREATE INDEX responses_1_agent_session_id_uid_idx ON tellback.responses_1 USING btree (agent, session_id, uid);
CREATE INDEX responses_2_agent_session_id_uid_idx ON tellback.responses_2 USING btree (agent, session_id, uid);
CREATE INDEX responses_3_agent_session_id_uid_idx ON tellback.responses_3 USING btree (agent, session_id, uid);
CREATE INDEX responses_4_agent_session_id_uid_idx ON tellback.responses_4 USING btree (agent, session_id, uid);
CREATE INDEX responses_5_agent_session_id_uid_idx ON tellback.responses_5 USING btree (agent, session_id, uid);
CREATE INDEX responses_6_agent_session_id_uid_idx ON tellback.responses_6 USING btree (agent, session_id, uid);
CREATE INDEX responses_7_agent_session_id_uid_idx ON tellback.responses_7 USING btree (agent, session_id, uid);
ALTER INDEX tellback.messages_agent_session_id_thread_position_idx ATTACH PARTITION tellback.messages_0_agent_session_id_thread_position_idx;
ALTER INDEX tellback.messages_created_at_idx ATTACH PARTITION tellback.messages_0_created_at_idx;
ALTER INDEX tellback.messages_pkey ATTACH PARTITION tellback.messages_0_pkey;
ALTER INDEX tellback.messages_uid_idx ATTACH PARTITION tellback.messages_0_uid_idx;
ALTER INDEX tellback.messages_words_idx ATTACH PARTITION tellback.messages_0_words_idx;
ALTER INDEX tellback.messages_words_idx1 ATTACH PARTITION tellback.messages_0_words_idx1;
ALTER INDEX tellback.messages_agent_session_id_thread_position_idx ATTACH PARTITION tellback.messages_1_agent_session_id_thread_position_idx;
ALTER INDEX tellback.messages_created_at_idx ATTACH PARTITION tellback.messages_1_created_at_idx;
ALTER INDEX tellback.messages_pkey ATTACH PARTITION tellback.messages_1_pkey;
ALTER INDEX tellback.messages_uid_idx ATTACH PARTITION tellback.messages_1_uid_idx;
ALTER INDEX tellback.messages_words_idx ATTACH PARTITION tellback.messages_1_words_idx;
ALTER INDEX tellback.messages_words_idx1 ATTACH PARTITION tellback.messages_1_words_idx1;
ALTER INDEX tellback.messages_agent_session_id_thread_position_idx ATTACH PARTITION tellback.messages_2_agent_session_id_thread_position_idx;
ALTER INDEX tellback.messages_created_at_idx ATTACH PARTITION tellback.messages_2_created_at_idx;
ALTER INDEX tellback.messages_pkey ATTACH PARTITION tellback.messages_2_pkey;
ALTER INDEX tellback.messages_uid_idx ATTACH PARTITION tellback.messages_2_uid_idx;
ALTER INDEX tellback.messages_words_idx ATTACH PARTITION tellback.messages_2_words_idx;
ALTER INDEX tellback.messages_words_idx1 ATTACH PARTITION tellback.messages_2_words_idx1;
ALTER INDEX tellback.messages_agent_session_id_thread_position_idx ATTACH PARTITION tellback.messages_3_agent_session_id_thread_position_idx;
ALTER INDEX tellback.messages_created_at_idx ATTACH PARTITION tellback.messages_3_created_at_idx;
ALTER INDEX tellback.messages_pkey ATTACH PARTITION tellback.messages_3_pkey;
ALTER INDEX tellback.messages_uid_idx ATTACH PARTITION tellback.messages_3_uid_idx;
ALTER INDEX tellback.messages_words_idx ATTACH PARTITION tellback.messages_3_words_idx;
ALTER INDEX tellback.messages_words_idx1 ATTACH PARTITION tellback.messages_3_words_idx1;
ALTER INDEX tellback.messages_agent_session_id_thread_position_idx ATTACH PARTITION tellback.messages_4_agent_session_id_thread_position_idx;
ALTER INDEX tellback.messages_created_at_idx ATTACH PARTITION tellback.messages_4_created_at_idx;
ALTER INDEX tellback.messages_pkey ATTACH PARTITION tellback.messages_4_pkey;
ALTER INDEX tellback.messages_uid_idx ATTACH PARTITION tellback.messages_4_uid_idx;
ALTER INDEX tellback.messages_words_idx ATTACH PARTITION tellback.messages_4_words_idx;
ALTER INDEX tellback.messages_words_idx1 ATTACH PARTITION tellback.messages_4_words_idx1;
ALTER INDEX tellback.messages_agent_session_id_thread_position_idx ATTACH PARTITION tellback.messages_5_agent_session_id_thread_position_idx;
ALTER INDEX tellback.messages_created_at_idx ATTACH PARTITION tellback.messages_5_created_at_idx;
ALTER INDEX tellback.messages_pkey ATTACH PARTITION tellback.messages_5_pkey;
ALTER INDEX tellback.messages_uid_idx ATTACH PARTITION tellback.messages_5_uid_idx;
ALTER INDEX tellback.messages_words_idx ATTACH PARTITION tellback.messages_5_words_idx;
ALTER INDEX tellback.messages_words_idx1 ATTACH PARTITION tellback.messages_5_words_idx1;
ALTER INDEX tellback.messages_agent_session_id_thread_position_idx ATTACH PARTITION tellback.messages_6_agent_session_id_thread_position_idx;
ALTER INDEX tellback.messages_created_at_idx ATTACH PARTITION tellback.messages_6_created_at_idx;
ALTER INDEX tellback.messages_pkey ATTACH PARTITION tellback.messages_6_pkey;
ALTER INDEX tellback.messages_uid_idx ATTACH PARTITION tellback.messages_6_uid_idx;
ALTER INDEX tellback.messages_words_idx ATTACH PARTITION tellback.messages_6_words_idx;
ALTER INDEX tellback.messages_words_idx1 ATTACH PARTITION tellback.messages_6_words_idx1;
ALTER INDEX tellback.messages_agent_session_id_thread_position_idx ATTACH PARTITION tellback.messages_7_agent_session_id_thread_position_idx;
ALTER INDEX tellback.messages_created_at_idx ATTACH PARTITION tellback.messages_7_created_at_idx;
ALTER INDEX tellback.messages_pkey ATTACH PARTITION tellback.messages_7_pkey;
ALTER INDEX tellback.messages_uid_idx ATTACH PARTITION tellback.messages_7_uid_idx;
ALTER INDEX tellback.messages_words_idx ATTACH PARTITION tellback.messages_7_words_idx;
ALTER INDEX tellback.messages_words_idx1 ATTACH PARTITION tellback.messages_7_words_idx1;
ALTER INDEX tellback.passages_agent_session_id_idx ATTACH PARTITION tellback.passages_0_agent_session_id_idx;
ALTER INDEX tellback.passages_created_at_idx ATTACH PARTITION tellback.passages_0_created_at_idx;
ALTER INDEX tellback.passages_embedding_idx ATTACH PARTITION tellback.passages_0_embedding_idx;
ALTER INDEX tellback.passages_pkey ATTACH PARTITION tellback.passages_0_pkey;
ALTER INDEX tellback.passages_agent_session_id_idx ATTACH PARTITION tellback.passages_1_agent_session_id_idx;
ALTER INDEX tellback.passages_created_at_idx ATTACH PARTITION tellback.passages_1_created_at_idx;
ALTER INDEX tellback.passages_embedding_idx ATTACH PARTITION tellback.passages_1_embedding_idx;
ALTER INDEX tellback.passages_pkey ATTACH PARTITION tellback.passages_1_pkey;
ALTER INDEX tellback.passages_agent_session_id_idx ATTACH PARTITION tellback.passages_2_agent_session_id_idx;
ALTER INDEX tellback.passages_created_at_idx ATTACH PARTITION tellback.passages_2_created_at_idx;
ALTER INDEX tellback.passages_embedding_idx ATTACH PARTITION tellback.passages_2_embedding_idx;
ALTER INDEX tellback.passages_pkey ATTACH PARTITION tellback.passages_2_pkey;
ALTER INDEX tellback.passages_agent_session_id_idx ATTACH PARTITION tellback.passages_3_agent_session_id_idx;
ALTER INDEX tellback.passages_created_at_idx ATTACH PARTITION tellback.passages_3_created_at_idx;
ALTER INDEX tellback.passages_embedding_idx ATTACH PARTITION tellback.passages_3_embedding_idx;
ALTER INDEX tellback.passages_pkey ATTACH PARTITION tellback.passages_3_pkey;
ALTER INDEX tellback.passages_agent_session_id_idx ATTACH PARTITION tellback.passages_4_agent_session_id_idx;
ALTER INDEX tellback.passages_created_at_idx ATTACH PARTITION tellback.passages_4_created_at_idx;
ALTER INDEX tellback.passages_embedding_idx ATTACH PARTITION tellback.passages_4_embedding_idx;
ALTER INDEX tellback.passages_pkey ATTACH PARTITION tellback.passages_4_pkey;
ALTER INDEX tellback.passages_agent_session_id_idx ATTACH PARTITION tellback.passages_5_agent_session_id_idx;
ALTER INDEX tellback.passages_created_at_idx ATTACH PARTITION tellback.passages_5_created_at_idx;
ALTER INDEX tellback.passages_embedding_idx ATTACH PARTITION tellback.passages_5_embedding_idx;
ALTER INDEX tellback.passages_pkey ATTACH PARTITION tellback.passages_5_pkey;
ALTER INDEX tellback.passages_agent_session_id_idx ATTACH PARTITION tellback.passages_6_agent_session_id_idx;
ALTER INDEX tellback.passages_created_at_idx ATTACH PARTITION tellback.passages_6_created_at_idx;
ALTER INDEX tellback.passages_embedding_idx ATTACH PARTITION tellback.passages_6_embedding_idx;
ALTER INDEX tellback.passages_pkey ATTACH PARTITION tellback.passages_6_pkey;
ALTER INDEX tellback.passages_agent_session_id_idx ATTACH PARTITION tellback.passages_7_agent_session_id_idx;
ALTER INDEX tellback.passages_created_at_idx ATTACH PARTITION tellback.passages_7_created_at_idx;
ALTER INDEX tellback.passages_embedding_idx ATTACH PARTITION tellback.passages_7_embedding_idx;
ALTER INDEX tellback.passages_pkey ATTACH PARTITION tellback.passages_7_pkey;
ALTER INDEX tellback.responses_agent_session_id_uid_idx ATTACH PARTITION tellback.responses_0_agent_session_id_uid_idx;
ALTER INDEX tellback.responses_pkey ATTACH PARTITION tellback.responses_0_pkey;
ALTER INDEX tellback.responses_agent_session_id_uid_idx ATTACH PARTITION tellback.responses_1_agent_session_id_uid_idx;
ALTER INDEX tellback.responses_pkey ATTACH PARTITION tellback.responses_1_pkey;
ALTER INDEX tellback.responses_agent_session_id_uid_idx ATTACH PARTITION tellback.responses_2_agent_session_id_uid_idx;
ALTER INDEX tellback.responses_pkey ATTACH PARTITION tellback.responses_2_pkey;
ALTER INDEX tellback.responses_agent_session_id_uid_idx ATTACH PARTITION tellback.responses_3_agent_session_id_uid_idx;
ALTER INDEX tellback.responses_pkey ATTACH PARTITION tellback.responses_3_pkey;
ALTER INDEX tellback.responses_agent_session_id_uid_idx ATTACH PARTITION tellback.responses_4_agent_session_id_uid_idx;
ALTER INDEX tellback.responses_pkey ATTACH PARTITION tellback.responses_4_pkey;
ALTER INDEX tellback.responses_agent_session_id_uid_idx ATTACH PARTITION tellback.responses_5_agent_session_id_uid_idx;
ALTER INDEX tellback.responses_pkey ATTACH PARTITION tellback.responses_5_pkey;
ALTER INDEX tellback.responses_agent_session_id_uid_idx ATTACH PARTITION tellback.responses_6_agent_session_id_uid_idx;
ALTER INDEX tellback.responses_pkey ATTACH PARTITION tellback.responses_6_pkey;
ALTER INDEX tellback.responses_agent_session_id_uid_idx ATTACH PARTITION tellback.responses_7_agent_session_id_uid_idx;
ALTER INDEX tellback.responses_pkey ATTACH PARTITION tellback.responses_7_pkey;
ALTER INDEX tellback.sessions_pkey ATTACH PARTITION tellback.sessions_0_pkey;
ALTER INDEX tellback.sessions_pkey ATTACH PARTITION tellback.sessions_1_pkey;
ALTER INDEX tellback.sessions_pkey ATTACH PARTITION tellback.sessions_2_pkey;
ALTER INDEX tellback.sessions_pkey ATTACH PARTITION tellback.sessions_3_pkey;
ALTER INDEX tellback.sessions_pkey ATTACH PARTITION tellback.sessions_4_pkey;
ALTER INDEX tellback.sessions_pkey ATTACH PARTITION tellback.sessions_5_pkey;
ALTER INDEX tellback.sessions_pkey ATTACH PARTITION tellback.sessions_6_pkey;
ALTER INDEX tellback.sessions_pkey ATTACH PARTITION tellback.sessions_7_pkey;
ALTER TABLE tellback.agents ENABLE ROW LEVEL SECURITY;
CREATE POLICY all_read ON tellback.agents FOR SELECT USING (true);
CREATE POLICY all_read ON tellback.messages FOR SELECT USING (true);
CREATE POLICY all_read ON tellback.passages FOR SELECT USING (true);
CREATE POLICY all_read ON tellback.responses FOR SELECT USING (true);
CREATE POLICY all_read ON tellback.sessions FOR SELECT USING (true);
ALTER TABLE tellback.messages ENABLE ROW LEVEL SECURITY;
CREATE POLICY owner_adds ON tellback.agents FOR INSERT WITH CHECK ((owner = CURRENT_USER));
CREATE POLICY owner_adds ON tellback.messages FOR INSERT WITH CHECK ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
CREATE POLICY owner_adds ON tellback.passages FOR INSERT WITH CHECK ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
CREATE POLICY owner_adds ON tellback.responses FOR INSERT WITH CHECK ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
CREATE POLICY owner_adds ON tellback.sessions FOR INSERT WITH CHECK ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
CREATE POLICY owner_changes ON tellback.agents FOR UPDATE USING ((owner = CURRENT_USER)) WITH CHECK ((owner = CURRENT_USER));
CREATE POLICY owner_changes ON tellback.messages FOR UPDATE USING ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER)))) WITH CHECK ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
CREATE POLICY owner_changes ON tellback.passages FOR UPDATE USING ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER)))) WITH CHECK ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
CREATE POLICY owner_changes ON tellback.responses FOR UPDATE USING ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER)))) WITH CHECK ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
CREATE POLICY owner_changes ON tellback.sessions FOR UPDATE USING ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER)))) WITH CHECK ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
CREATE POLICY owner_removes ON tellback.agents FOR DELETE USING ((owner = CURRENT_USER));
CREATE POLICY owner_removes ON tellback.messages FOR DELETE USING ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
CREATE POLICY owner_removes ON tellback.passages FOR DELETE USING ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
CREATE POLICY owner_removes ON tellback.responses FOR DELETE USING ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
CREATE POLICY owner_removes ON tellback.sessions FOR DELETE USING ((agent IN ( SELECT agents.agent
   FROM tellback.agents
  WHERE (agents.owner = CURRENT_USER))));
ALTER TABLE tellback.passages ENABLE ROW LEVEL SECURITY;
ALTER TABLE tellback.responses ENABLE ROW LEVEL SECURITY;
ALTER TABLE tellback.sessions ENABLE ROW LEVEL SECURITY;
GRANT USAGE ON SCHEMA tellback TO ann;
GRANT USAGE ON SCHEMA tellback TO bob;
GRANT USAGE ON SCHEMA tellback TO reader;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE tellback.agents TO ann;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE tellback.agents TO bob;
GRANT SELECT ON TABLE tellback.agents TO reader;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE tellback.messages TO ann;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE tellback.messages TO bob;
GRANT SELECT ON TABLE tellback.messages TO reader;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE tellback.passages TO ann;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE tellback.passages TO bob;
GRANT SELECT ON TABLE tellback.passages TO reader;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE tellback.responses TO ann;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE tellback.responses TO bob;
GRANT SELECT ON TABLE tellback.responses TO reader;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE tellback.sessions TO ann;
GRANT SELECT,INSERT,DELETE,UPDATE ON TABLE tellback.sessions TO bob;
GRANT SELECT ON TABLE tellback.sessions TO reader;
GRANT SELECT ON TABLE tellback.settings TO ann;
GRANT SELECT ON TABLE tellback.settings TO bob;
GRANT SELECT ON TABLE tellback.settings TO reader;
